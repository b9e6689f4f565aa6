// How many replicas a workload has, what each needs, and who decides the number.
import { z } from 'zod';
import { ApiError } from '../kube/errors.js';
import { podRequests, type Quantities } from '../kube/pod-requests.js';
import { formatQuantity } from '../kube/quantity.js';
import type { PodSpec } from '../kube/types.js';
import { isBytes } from '../kube/well-known.js';
import { messageOf } from '../util/errors.js';
import type { JsonObject } from '../util/json-path.js';
import { countSchema, objectSchema, parseFields } from './fields.js';
import { setFields, type JsonPatch } from './patch.js';
import type { HookRequest, Hooks } from './protocol.js';

// Far above any real pod. They limit the work of comparing each init container with the sidecars before it.
const MAX_CONTAINERS = 1000;
const MAX_RESOURCE_NAMES = 256;

const quantitiesSchema = z.record(z.string(), z.union([z.string(), z.number(), z.bigint()])).optional();
const resources = z.object({ requests: quantitiesSchema, limits: quantitiesSchema }).optional();
const containers = z.array(z.object({ resources, restartPolicy: z.string().optional() })).max(MAX_CONTAINERS);
const podSpecSchema = z.object({
  containers,
  initContainers: containers.optional(),
  resources,
  overhead: quantitiesSchema,
  nodeSelector: objectSchema.optional(),
  tolerations: z.array(objectSchema).optional(),
  priorityClassName: z.string().optional(),
  affinity: z
    .object({
      nodeAffinity: z
        .object({ requiredDuringSchedulingIgnoredDuringExecution: objectSchema.optional() })
        .optional(),
    })
    .optional(),
});
const withTemplate = z.object({ spec: z.object({ template: z.object({ spec: podSpecSchema }) }) });
const withReplicas = z.object({ spec: z.object({ replicas: countSchema.optional() }) });
const withLabels = z.object({ metadata: z.object({ labels: objectSchema.nullish() }).optional() });

function requestsOf(spec: z.infer<typeof podSpecSchema>): Quantities {
  const names = [...spec.containers, ...(spec.initContainers ?? [])].flatMap(({ resources }) =>
    Object.keys({ ...resources?.limits, ...resources?.requests }),
  );
  if (new Set(names).size > MAX_RESOURCE_NAMES)
    throw new ApiError(400, `the pod template names more than ${MAX_RESOURCE_NAMES} resources`);
  try {
    return podRequests(spec as PodSpec);
  } catch (error) {
    throw new ApiError(400, `object.spec.template.spec: ${messageOf(error)}`);
  }
}

/** Rounds and formats as Karmada does, so that registering the hook does not change any binding. */
function formatRequest(name: string, nanos: bigint): string {
  if (nanos < 0n) throw new ApiError(400, `the pod template requests a negative amount of ${name}`);
  const step = name === 'cpu' ? 1_000_000n : 1_000_000_000n;
  return formatQuantity({
    nanos: ((nanos + step - 1n) / step) * step,
    notation: isBytes(name) ? 'binary' : 'decimal',
  });
}

/** What one pod of the workload needs from a node. Undefined if it needs nothing. */
export function replicaRequirementsOf(object: JsonObject): JsonObject | undefined {
  const { spec } = parseFields(withTemplate, object).spec.template;
  const { nodeSelector, tolerations, priorityClassName } = spec;
  const hardNodeAffinity = spec.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution;
  const hasNodeClaim = Boolean(hardNodeAffinity ?? nodeSelector ?? tolerations?.length);
  const requests = [...requestsOf(spec)]
    .filter(([, { nanos }]) => nanos !== 0n)
    .map(([name, { nanos }]) => [name, formatRequest(name, nanos)] as const);
  if (!hasNodeClaim && requests.length === 0) return undefined;
  return {
    nodeClaim: hasNodeClaim ? { hardNodeAffinity, nodeSelector, tolerations } : undefined,
    resourceRequest: requests.length > 0 ? Object.fromEntries(requests) : undefined,
    priorityClassName,
  };
}

/** Writes a group's share to a field of the spec. Like Karmada, it adds no field that the user left out. */
export function reviseReplicas(request: HookRequest, spec: JsonObject, field: string): JsonPatch {
  const replicas = parseFields(countSchema, request.replicas, 'request.replicas');
  return spec[field] === undefined ? [] : setFields('/spec', spec, { [field]: replicas });
}

/** Whether something in each member, such as an autoscaler, decides the number of replicas there. */
export function retainsReplicas(object: JsonObject): boolean {
  const { metadata } = parseFields(withLabels, object);
  return metadata?.labels?.['resourcetemplate.karmada.io/retain-replicas'] === 'true';
}

/** The hooks of a kind that has `spec.replicas`. */
export const replicaHooks: Hooks = {
  InterpretReplica: ({ object }) => ({
    replicas: parseFields(withReplicas, object).spec.replicas ?? 0,
    replicaRequirements: replicaRequirementsOf(object),
  }),
  ReviseReplica: (request) =>
    reviseReplicas(request, parseFields(withReplicas, request.object).spec, 'replicas'),
  Retain({ object, observedObject }) {
    const { spec } = parseFields(withReplicas, object);
    const { replicas = spec.replicas } = parseFields(withReplicas, observedObject, 'observedObject').spec;
    return retainsReplicas(object) ? setFields('/spec', spec, { replicas }) : [];
  },
};
