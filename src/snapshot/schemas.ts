// The fields of saved objects that placement reads. An API server validates live objects, but files need these schemas.
import { z } from 'zod';
import { parseCustomResource } from '../api/parse-object.js';
import { WORKLOAD_KINDS, workloadKindOf } from '../kube/kinds.js';
import { parseAmount } from '../kube/quantity.js';
import { REPLICA_SETS } from '../kube/resources.js';
import type { KubeObject } from '../kube/types.js';
import { messageOf } from '../util/errors.js';
import type { JsonObject } from '../util/json-path.js';
import { checkExpandedSize } from '../util/yaml.js';

function partial(shape: z.ZodRawShape): z.ZodObject {
  return z.object(shape).partial();
}

const text = z.string();
const texts = z.array(text);
const quantity = z
  .union([text, z.number()], 'is not a quantity such as 500m or 1.5Gi')
  .transform((given, context) => {
    try {
      if (parseAmount('', given) < 0) context.addIssue('is negative');
    } catch (error) {
      context.addIssue(messageOf(error));
    }
    return String(given);
  });
const quantities = z.record(text, quantity);
// kubectl reads YAML 1.1, where these words are booleans.
const flag = z.union(
  [z.boolean(), z.stringbool({ truthy: ['yes', 'on', 'y'], falsy: ['no', 'off', 'n'] })],
  'is not true or false',
);
const labelValue = z.union(
  [text, z.int().transform(String), z.boolean().transform(String)],
  'must be a string: quote it',
);
const labels = z.record(text, labelValue);
const port = z.int().min(0).max(65_535);

function requirements(...operators: [string, ...string[]]): z.ZodType {
  return z.array(
    z.object({ key: text, operator: z.enum(operators), values: z.array(labelValue).optional() }),
  );
}

const labelSelector = partial({
  matchLabels: labels,
  matchExpressions: requirements('In', 'NotIn', 'Exists', 'DoesNotExist'),
});
const nodeRequirements = requirements('In', 'NotIn', 'Exists', 'DoesNotExist', 'Gt', 'Lt');
const nodeSelector = z.object({
  nodeSelectorTerms: z.array(partial({ matchExpressions: nodeRequirements, matchFields: nodeRequirements })),
});
const term = partial({
  labelSelector,
  namespaceSelector: labelSelector,
  namespaces: texts,
  matchLabelKeys: texts,
  mismatchLabelKeys: texts,
}).extend({ topologyKey: text });
const podAffinity = partial({
  requiredDuringSchedulingIgnoredDuringExecution: z.array(term),
  preferredDuringSchedulingIgnoredDuringExecution: z.array(z.object({ podAffinityTerm: term })),
});
const effect = z.enum(['', 'NoSchedule', 'PreferNoSchedule', 'NoExecute']);
const tolerations = z.array(
  partial({ key: text, operator: z.enum(['', 'Equal', 'Exists', 'Gt', 'Lt']), value: labelValue, effect }),
);
const resources = partial({ requests: quantities, limits: quantities });
const containers = z.array(
  partial({
    name: text,
    resources,
    restartPolicy: text,
    ports: z.array(
      partial({
        containerPort: port,
        hostPort: port,
        hostIP: text,
        protocol: z.enum(['TCP', 'UDP', 'SCTP']),
      }),
    ),
  }),
);
const policy = z.enum(['Honor', 'Ignore']);
const spread = partial({
  labelSelector,
  matchLabelKeys: texts,
  minDomains: z.int().min(1),
  nodeAffinityPolicy: policy,
  nodeTaintsPolicy: policy,
  whenUnsatisfiable: z.enum(['DoNotSchedule', 'ScheduleAnyway']),
}).extend({ topologyKey: text, maxSkew: z.int().min(1) });

const podSpec = partial({
  initContainers: containers,
  resources,
  overhead: quantities,
  nodeName: text,
  nodeSelector: labels,
  affinity: partial({
    nodeAffinity: partial({ requiredDuringSchedulingIgnoredDuringExecution: nodeSelector }),
    podAffinity,
    podAntiAffinity: podAffinity,
  }),
  tolerations,
  topologySpreadConstraints: z.array(spread),
  hostNetwork: flag,
  runtimeClassName: text,
  priorityClassName: text,
  activeDeadlineSeconds: z.int(),
  schedulingGates: z.array(z.object({})),
  volumes: z.array(partial({ persistentVolumeClaim: z.object({ claimName: text }) })),
}).extend({ containers: containers.min(1, 'needs a container') });

const metadata = partial({
  namespace: text,
  labels,
  deletionTimestamp: text,
  ownerReferences: z.array(z.object({ kind: text, name: text, controller: flag.optional() })),
}).extend({ name: text });
const metadataWithAnnotations = metadata.extend({
  annotations: z.record(text, z.coerce.string()).optional(),
});
const conditionStatus = z.union([text, z.boolean().transform((it) => (it ? 'True' : 'False'))]);
const conditions = z.array(
  partial({ type: text, status: conditionStatus, reason: text, lastTransitionTime: text }),
);
const containerStatuses = z.array(partial({ name: text, resources, allocatedResources: quantities }));
const limitRangeItem = partial({
  min: quantities,
  max: quantities,
  default: quantities,
  defaultRequest: quantities,
  maxLimitRequestRatio: quantities,
}).extend({ type: text });

const podTemplate: z.ZodObject = z.object({ metadata: partial({ labels }).optional(), spec: podSpec });

function workload(path: string[]): z.ZodType {
  return path.reduceRight((inner, key) => z.object({ [key]: inner }), podTemplate).extend({ metadata });
}

function object(shape: z.ZodRawShape, ownMetadata: z.ZodType = metadata): z.ZodType {
  return partial(shape).extend({ metadata: ownMetadata });
}

const SCHEMAS = new Map<string, z.ZodType>([
  ...WORKLOAD_KINDS.map(
    ({ resource, templatePath }) =>
      [`${resource.apiVersion} ${resource.kind}`, workload(templatePath)] as const,
  ),
  ...Object.entries({
    'apps/v1 StatefulSet': z.object({
      metadata,
      spec: partial({
        volumeClaimTemplates: z.array(z.object({ metadata })),
        ordinals: partial({ start: z.int().min(0) }),
      }).extend({ template: podTemplate }),
    }),
    'v1 Pod': z.object({
      metadata,
      spec: podSpec,
      status: partial({
        phase: text,
        nominatedNodeName: text,
        conditions,
        containerStatuses,
        initContainerStatuses: containerStatuses,
      }).optional(),
    }),
    'v1 Node': object(
      {
        spec: partial({
          unschedulable: flag,
          taints: z.array(z.object({ key: text, value: labelValue.optional(), effect })),
        }),
        status: partial({ allocatable: quantities, capacity: quantities, conditions }),
      },
      metadataWithAnnotations,
    ),
    'v1 Namespace': object({}),
    'v1 LimitRange': object({ spec: partial({ limits: z.array(limitRangeItem) }) }),
    'v1 ResourceQuota': object({
      spec: partial({
        hard: quantities,
        scopes: texts,
        scopeSelector: partial({
          matchExpressions: z.array(z.object({ scopeName: text, operator: text, values: texts.optional() })),
        }),
      }),
      status: partial({ hard: quantities, used: quantities }),
    }),
    'v1 PersistentVolume': object({ spec: partial({ nodeAffinity: partial({ required: nodeSelector }) }) }),
    'v1 PersistentVolumeClaim': object({ spec: partial({ volumeName: text, accessModes: texts }) }),
    'node.k8s.io/v1 RuntimeClass': object({
      overhead: partial({ podFixed: quantities }),
      scheduling: partial({ nodeSelector: labels, tolerations }),
    }),
    'scheduling.k8s.io/v1 PriorityClass': object({ globalDefault: flag }),
  }),
]);
// For a Deployment's ReplicaSet only the revision matters, and it may have been saved without its template.
const hostReplicaSet = object({}, metadataWithAnnotations);

/** Drops null fields in place, as an API server would. */
function dropNulls(value: object): void {
  for (const key in value) {
    const inner = (value as JsonObject)[key];
    if (inner === null && !Array.isArray(value)) (value as JsonObject)[key] = undefined;
    else if (typeof inner === 'object' && inner !== null) dropNulls(inner);
  }
}

/** The parser's strings are slices of the file's text, and would keep all of it in memory. */
function detachedCopy(value: unknown): unknown {
  return JSON.parse(JSON.stringify(value));
}

/** A copy of a saved object without its null fields. Throws if the object is too large. */
export function sanitized(saved: JsonObject): unknown {
  checkExpandedSize(saved);
  dropNulls(saved);
  return detachedCopy(saved);
}

function schemaFor(saved: Partial<KubeObject>): z.ZodType | undefined {
  const isOwned = saved.metadata?.ownerReferences?.[0] !== undefined;
  if (isOwned && workloadKindOf(saved)?.resource === REPLICA_SETS) return hostReplicaSet;
  return SCHEMAS.get(`${String(saved.apiVersion)} ${String(saved.kind)}`);
}

/** Validates a saved object, and returns the fields that placement reads. Undefined if it reads nothing of that kind. */
export function parseSavedObject(saved: JsonObject): KubeObject | undefined {
  const kind = String(saved.kind);
  const { apiVersion } = saved;
  // This throws, with the same wording as for any other field.
  if (typeof apiVersion !== 'string')
    return parseCustomResource(kind, z.object({ apiVersion: text }), saved) as never;
  const schema = schemaFor(saved);
  if (!schema) return undefined;
  checkExpandedSize(saved);
  dropNulls(saved);
  // The second parse runs only to word the error.
  const fields = schema.safeParse(saved).data ?? parseCustomResource(kind, schema, saved);
  return detachedCopy({ apiVersion, kind, ...(fields as object) }) as KubeObject;
}
