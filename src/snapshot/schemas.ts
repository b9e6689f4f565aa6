// The fields of saved objects that placement reads. An API server has checked a live object; a file is checked here.
import { z } from 'zod';
import { parseObject } from '../api/parse-object.js';
import { WORKLOAD_KINDS } from '../kube/kinds.js';
import { parseAmount } from '../kube/quantity.js';
import type { KubeObject } from '../kube/types.js';
import { messageOf } from '../util/errors.js';
import type { JsonObject } from '../util/json-path.js';

function some(shape: z.ZodRawShape): z.ZodObject {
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

const labelSelector = some({
  matchLabels: labels,
  matchExpressions: requirements('In', 'NotIn', 'Exists', 'DoesNotExist'),
});
const nodeRequirements = requirements('In', 'NotIn', 'Exists', 'DoesNotExist', 'Gt', 'Lt');
const nodeSelector = z.object({
  nodeSelectorTerms: z.array(some({ matchExpressions: nodeRequirements, matchFields: nodeRequirements })),
});
const term = some({
  labelSelector,
  namespaceSelector: labelSelector,
  namespaces: texts,
  matchLabelKeys: texts,
  mismatchLabelKeys: texts,
}).extend({ topologyKey: text });
const podAffinity = some({
  requiredDuringSchedulingIgnoredDuringExecution: z.array(term),
  preferredDuringSchedulingIgnoredDuringExecution: z.array(z.object({ podAffinityTerm: term })),
});
const effect = z.enum(['', 'NoSchedule', 'PreferNoSchedule', 'NoExecute']);
const tolerations = z.array(
  some({ key: text, operator: z.enum(['', 'Equal', 'Exists', 'Gt', 'Lt']), value: labelValue, effect }),
);
const resources = some({ requests: quantities, limits: quantities });
const containers = z.array(
  some({
    name: text,
    resources,
    restartPolicy: text,
    ports: z.array(
      some({ containerPort: port, hostPort: port, hostIP: text, protocol: z.enum(['TCP', 'UDP', 'SCTP']) }),
    ),
  }),
);
const policy = z.enum(['Honor', 'Ignore']);
const spread = some({
  labelSelector,
  matchLabelKeys: texts,
  minDomains: z.int().min(1),
  nodeAffinityPolicy: policy,
  nodeTaintsPolicy: policy,
  whenUnsatisfiable: z.enum(['DoNotSchedule', 'ScheduleAnyway']),
}).extend({ topologyKey: text, maxSkew: z.int().min(1) });

const podSpec = some({
  initContainers: containers,
  resources,
  overhead: quantities,
  nodeName: text,
  nodeSelector: labels,
  affinity: some({
    nodeAffinity: some({ requiredDuringSchedulingIgnoredDuringExecution: nodeSelector }),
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
  volumes: z.array(some({ persistentVolumeClaim: z.object({ claimName: text }) })),
}).extend({ containers: containers.min(1, 'needs a container') });

const metadata = some({
  namespace: text,
  labels,
  deletionTimestamp: text,
  ownerReferences: z.array(z.object({ kind: text, name: text })),
}).extend({ name: text });
const annotated = metadata.extend({ annotations: z.record(text, z.coerce.string()).optional() });
const conditionStatus = z.union([text, z.boolean().transform((it) => (it ? 'True' : 'False'))]);
const conditions = z.array(
  some({ type: text, status: conditionStatus, reason: text, lastTransitionTime: text }),
);
const containerStatuses = z.array(some({ name: text, resources, allocatedResources: quantities }));
const limitRangeItem = some({
  min: quantities,
  max: quantities,
  default: quantities,
  defaultRequest: quantities,
  maxLimitRequestRatio: quantities,
}).extend({ type: text });

const podTemplate: z.ZodObject = z.object({ metadata: some({ labels }).optional(), spec: podSpec });

function workload(path: string[]): z.ZodType {
  return path.reduceRight((inner, key) => z.object({ [key]: inner }), podTemplate).extend({ metadata });
}

function object(shape: z.ZodRawShape, ownMetadata: z.ZodType = metadata): z.ZodType {
  return some(shape).extend({ metadata: ownMetadata });
}

const SCHEMAS = new Map<string, z.ZodType>([
  ...WORKLOAD_KINDS.map(
    ({ resource, templatePath }) =>
      [`${resource.apiVersion} ${resource.kind}`, workload(templatePath)] as const,
  ),
  ...Object.entries({
    'apps/v1 StatefulSet': z.object({
      metadata,
      spec: some({
        volumeClaimTemplates: z.array(z.object({ metadata })),
        ordinals: some({ start: z.int().min(0) }),
      }).extend({ template: podTemplate }),
    }),
    'v1 Pod': z.object({
      metadata,
      spec: podSpec,
      status: some({
        phase: text,
        nominatedNodeName: text,
        conditions,
        containerStatuses,
        initContainerStatuses: containerStatuses,
      }).optional(),
    }),
    'v1 Node': object(
      {
        spec: some({
          unschedulable: flag,
          taints: z.array(z.object({ key: text, value: labelValue.optional(), effect })),
        }),
        status: some({ allocatable: quantities, capacity: quantities, conditions }),
      },
      annotated,
    ),
    'v1 Namespace': object({}),
    'v1 LimitRange': object({ spec: some({ limits: z.array(limitRangeItem) }) }),
    'v1 ResourceQuota': object({
      spec: some({
        hard: quantities,
        scopes: texts,
        scopeSelector: some({
          matchExpressions: z.array(z.object({ scopeName: text, operator: text, values: texts.optional() })),
        }),
      }),
      status: some({ hard: quantities, used: quantities }),
    }),
    'v1 PersistentVolume': object({ spec: some({ nodeAffinity: some({ required: nodeSelector }) }) }),
    'v1 PersistentVolumeClaim': object({ spec: some({ volumeName: text, accessModes: texts }) }),
    'node.k8s.io/v1 RuntimeClass': object({
      overhead: some({ podFixed: quantities }),
      scheduling: some({ nodeSelector: labels, tolerations }),
    }),
    'scheduling.k8s.io/v1 PriorityClass': object({ globalDefault: flag }),
  }),
]);
// Only its revision matters on a host, where it may have been saved without its template.
const hostReplicaSet = object({}, annotated);

// YAML's aliases can make a few lines stand for billions of values, or for an endless nesting.
const MOST_VALUES = 1_000_000;
const MOST_DEPTH = 100;

/** Drops null fields in place, as an API server would, and refuses an object that is too large. */
export function tidy(object: JsonObject): void {
  let values = 0;
  const visit = (value: JsonObject, depth: number): void => {
    if (depth > MOST_DEPTH) throw new Error(`an object is nested more than ${MOST_DEPTH} deep`);
    for (const key in value) {
      const inner = value[key];
      if (++values > MOST_VALUES) throw new Error(`an object has more than ${MOST_VALUES} values`);
      if (inner === null && !Array.isArray(value)) value[key] = undefined;
      else if (typeof inner === 'object' && inner !== null) visit(inner as JsonObject, depth + 1);
    }
  };
  visit(object, 0);
}

/** The part of a saved object that placement reads, or undefined if it reads nothing of that kind. */
export function checked(given: JsonObject): KubeObject | undefined {
  const kind = String(given.kind);
  const { apiVersion } = given;
  if (typeof apiVersion !== 'string')
    return parseObject(kind, z.object({ apiVersion: text }), given) as never;
  const isOwned =
    (given.metadata as Partial<KubeObject['metadata']> | undefined)?.ownerReferences?.[0] !== undefined;
  const schema = kind === 'ReplicaSet' && isOwned ? hostReplicaSet : SCHEMAS.get(`${apiVersion} ${kind}`);
  if (!schema) return undefined;
  tidy(given);
  // The second parse runs only to word the error.
  const fields = schema.safeParse(given).data ?? parseObject(kind, schema, given);
  // A copy, since the parser's strings are slices that would keep the file's text in memory.
  return JSON.parse(JSON.stringify({ apiVersion, kind, ...(fields as object) })) as KubeObject;
}
