// Installs the admission policies on each host that has groups.
import type { Logger } from 'pino';
import {
  CRD_POLICY_NAME,
  GROUP_LABEL,
  OWNERSHIP_POLICY_NAME,
  POD_POLICY_NAME,
  SPEC_HASH_ANNOTATION,
} from '../../api/labels.js';
import { shortHash } from '../../api/names.js';
import type { Fleet, Host } from '../../fleet/fleet.js';
import type { Client } from '../../kube/client.js';
import { resourcesIn } from '../../kube/discovery.js';
import { NAMESPACES, resource, type Resource } from '../../kube/resources.js';
import type { KubeObject } from '../../kube/types.js';
import { messageOf } from '../../util/errors.js';
import { sleep } from '../../util/waiting.js';
import { CRD_POLICY_SPEC } from './crd-policy.js';
import { ownershipPolicySpec } from './ownership-policy.js';
import { mutatingPolicySpec, validatingPolicySpec, type ToleratingGroup } from './pod-policies.js';

type WithSpec = KubeObject & { spec: object };
type PolicyType = 'Mutating' | 'Validating';

interface Policy {
  type: PolicyType;
  name: string;
  spec: object;
}

const API_GROUP = 'admissionregistration.k8s.io';
const VERSIONS = ['v1', 'v1beta1', 'v1alpha1'];
// A periodic resync notices a deleted policy or an upgraded host, and needs no watches.
const RESYNC_MS = 60_000;
const RETRY_MS = 5000;
const TICK_MS = 250;

/** The policy and binding resources of one type, in the newest version that the host serves. */
async function servedResources(client: Client, type: PolicyType): Promise<Resource<WithSpec>[]> {
  const kind = `${type}AdmissionPolicy`;
  for (const apiVersion of VERSIONS.map((version) => `${API_GROUP}/${version}`)) {
    const served = await resourcesIn(client, apiVersion);
    const found = [kind, `${kind}Binding`].flatMap(
      (wanted) => served.find((it) => it.kind === wanted && !it.name.includes('/')) ?? [],
    );
    if (found.length === 2) return found.map((it) => resource(apiVersion, it.kind, it.name));
  }
  return [];
}

async function applyIfChanged(
  client: Client,
  resource: Resource<WithSpec>,
  name: string,
  spec: object,
): Promise<void> {
  const hash = shortHash(JSON.stringify(spec));
  const existing = await client.find(resource, { name });
  if (existing?.metadata.annotations?.[SPEC_HASH_ANNOTATION] === hash) return;
  await client.apply(resource, { metadata: { name, annotations: { [SPEC_HASH_ANNOTATION]: hash } }, spec });
}

/** The service account whose token Karmada holds for the host. Empty for any other kind of credential. */
async function serviceAccountOf(client: Client): Promise<string> {
  const [, claims = ''] = (await client.endpoint()).headers?.authorization?.split('.') ?? [];
  return /"sub":"(system:serviceaccount:[^"]+)"/.exec(Buffer.from(claims, 'base64url').toString())?.[1] ?? '';
}

function policiesFor(groups: readonly ToleratingGroup[], host = '', account = ''): Policy[] {
  return [
    { type: 'Mutating', name: POD_POLICY_NAME, spec: mutatingPolicySpec(groups) },
    { type: 'Validating', name: POD_POLICY_NAME, spec: validatingPolicySpec() },
    { type: 'Validating', name: CRD_POLICY_NAME, spec: CRD_POLICY_SPEC },
    { type: 'Validating', name: OWNERSHIP_POLICY_NAME, spec: ownershipPolicySpec(host, account) },
  ];
}

async function installPolicy(client: Client, { type, name, spec }: Policy): Promise<void> {
  const [policies, bindings] = await servedResources(client, type);
  if (!policies || !bindings) {
    if (type === 'Validating') throw new Error('the host has none: they need Kubernetes 1.30');
    return;
  }
  await applyIfChanged(client, policies, name, spec);
  const actions = type === 'Validating' && { validationActions: ['Deny'] };
  await applyIfChanged(client, bindings, name, { policyName: name, ...actions });
}

/** Removes the policies from a host on which no group has a namespace any more. */
export async function removeUnusedAdmissionPolicies(client: Client): Promise<void> {
  if ((await client.list(NAMESPACES, { labelSelector: GROUP_LABEL })).length > 0) return;
  for (const { type, name } of policiesFor([]).reverse()) {
    for (const resource of await servedResources(client, type)) await client.remove(resource, { name });
  }
}

async function syncPoliciesOnHost(fleet: Fleet, host: Host, log: Logger, term: AbortSignal): Promise<void> {
  let dueAt = 0;
  const stop = new AbortController();
  fleet.groups.onChange((previous, current) => {
    if (current?.spec.cluster === host.name && previous?.metadata.generation !== current.metadata.generation)
      dueAt = 0;
  }, stop.signal);
  while ((await sleep(TICK_MS, term)) && !host.signal.aborted) {
    if (performance.now() < dueAt) continue;
    dueAt = performance.now() + RESYNC_MS;
    const groups = [...fleet.groups.values()].filter(({ spec }) => spec.cluster === host.name);
    if (groups.every(({ metadata }) => metadata.deletionTimestamp)) continue;
    const tolerating = groups.map(({ metadata, spec }) => ({
      name: metadata.name,
      tolerations: spec.tolerations ?? [],
    }));
    try {
      for (const policy of policiesFor(tolerating, host.name, await serviceAccountOf(host.client)))
        await installPolicy(host.client, policy);
    } catch (error) {
      dueAt = Math.min(dueAt, performance.now() + RETRY_MS);
      log.warn({ error: messageOf(error) }, 'could not install the admission policies');
    }
  }
  stop.abort();
}

/** Keeps the policies on each host that has groups, for one term as leader. */
export function syncAdmissionPolicies(fleet: Fleet, log: Logger, term: AbortSignal): void {
  fleet.perHost((host) => syncPoliciesOnHost(fleet, host, log.child({ host: host.name }), term), term);
}
