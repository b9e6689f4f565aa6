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
type Flavour = 'Mutating' | 'Validating';

interface Policy {
  flavour: Flavour;
  name: string;
  spec: object;
}

const API_GROUP = 'admissionregistration.k8s.io';
const VERSIONS = ['v1', 'v1beta1', 'v1alpha1'];
// Finds a policy that was deleted, or a host that was upgraded, without a watch for each.
const RECHECK_MS = 60_000;
const RETRY_MS = 5000;
const TICK_MS = 250;

/** The policy and binding resources of one flavour, in the newest version that the host serves. */
async function servedResources(client: Client, flavour: Flavour): Promise<Resource<WithSpec>[]> {
  const kind = `${flavour}AdmissionPolicy`;
  for (const apiVersion of VERSIONS.map((version) => `${API_GROUP}/${version}`)) {
    const served = await resourcesIn(client, apiVersion);
    const found = [kind, `${kind}Binding`].flatMap(
      (wanted) => served.find((it) => it.kind === wanted && !it.name.includes('/')) ?? [],
    );
    if (found.length === 2) return found.map((it) => resource(apiVersion, it.kind, it.name));
  }
  return [];
}

async function ensure(client: Client, of: Resource<WithSpec>, name: string, spec: object): Promise<void> {
  const hash = shortHash(JSON.stringify(spec));
  const existing = await client.find(of, { name });
  if (existing?.metadata.annotations?.[SPEC_HASH_ANNOTATION] === hash) return;
  await client.apply(of, { metadata: { name, annotations: { [SPEC_HASH_ANNOTATION]: hash } }, spec });
}

/** The service account whose token Karmada holds for the host. Empty for any other kind of credential. */
async function accountOf(client: Client): Promise<string> {
  const [, claims = ''] = (await client.endpoint()).headers?.authorization?.split('.') ?? [];
  return /"sub":"(system:serviceaccount:[^"]+)"/.exec(Buffer.from(claims, 'base64url').toString())?.[1] ?? '';
}

function policiesFor(groups: readonly ToleratingGroup[], host = '', account = ''): Policy[] {
  return [
    { flavour: 'Mutating', name: POD_POLICY_NAME, spec: mutatingPolicySpec(groups) },
    { flavour: 'Validating', name: POD_POLICY_NAME, spec: validatingPolicySpec() },
    { flavour: 'Validating', name: CRD_POLICY_NAME, spec: CRD_POLICY_SPEC },
    { flavour: 'Validating', name: OWNERSHIP_POLICY_NAME, spec: ownershipPolicySpec(host, account) },
  ];
}

async function install(client: Client, { flavour, name, spec }: Policy): Promise<void> {
  const [policies, bindings] = await servedResources(client, flavour);
  if (!policies || !bindings) {
    if (flavour === 'Validating') throw new Error('the host has none: they need Kubernetes 1.30');
    return;
  }
  await ensure(client, policies, name, spec);
  const actions = flavour === 'Validating' && { validationActions: ['Deny'] };
  await ensure(client, bindings, name, { policyName: name, ...actions });
}

/** Takes the policies off a host that has no group's namespace left. */
export async function removeUnusedAdmissionPolicies(client: Client): Promise<void> {
  if ((await client.list(NAMESPACES, { labelSelector: GROUP_LABEL })).length > 0) return;
  for (const { flavour, name } of policiesFor([]).reverse()) {
    for (const of of await servedResources(client, flavour)) await client.remove(of, { name });
  }
}

async function keepOnHost(fleet: Fleet, host: Host, log: Logger, term: AbortSignal): Promise<void> {
  let dueAt = 0;
  const stop = new AbortController();
  fleet.groups.onChange((previous, current) => {
    if (current?.spec.cluster === host.name && previous?.metadata.generation !== current.metadata.generation)
      dueAt = 0;
  }, stop.signal);
  while ((await sleep(TICK_MS, term)) && !host.signal.aborted) {
    if (performance.now() < dueAt) continue;
    dueAt = performance.now() + RECHECK_MS;
    const groups = [...fleet.groups.values()].filter(({ spec }) => spec.cluster === host.name);
    if (groups.every(({ metadata }) => metadata.deletionTimestamp)) continue;
    const tolerating = groups.map(({ metadata, spec }) => ({
      name: metadata.name,
      tolerations: spec.tolerations ?? [],
    }));
    try {
      for (const policy of policiesFor(tolerating, host.name, await accountOf(host.client)))
        await install(host.client, policy);
    } catch (error) {
      dueAt = Math.min(dueAt, performance.now() + RETRY_MS);
      log.warn({ error: messageOf(error) }, 'could not install the admission policies');
    }
  }
  stop.abort();
}

/** Keeps the policies on each host that has groups, for one term as leader. */
export function keepAdmissionPolicies(fleet: Fleet, log: Logger, term: AbortSignal): void {
  fleet.perHost((host) => keepOnHost(fleet, host, log.child({ host: host.name }), term), term);
}
