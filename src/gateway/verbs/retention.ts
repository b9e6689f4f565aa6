// deletionPolicy Retain: which of Karmada's deletes are skipped, and the checks on writes that go with it.
import { SET_LABEL } from '../../api/labels.js';
import { NODE_GROUPS } from '../../api/node-group.js';
import { hasFinalizer, isTerminating, type ApiObject } from '../../kube/objects.js';
import { CLUSTERS } from '../../kube/resources.js';
import { labelOf } from '../../kube/selectors.js';
import type { KubeObject } from '../../kube/types.js';
import { keepClaimsOf, releaseClaim, workloadKeyOf } from '../../retention/keep-claims.js';
import { unavailable } from '../errors.js';
import { authorize } from '../request/authorize.js';
import { readCurrent } from '../request/call-host.js';
import { callKarmada } from '../request/call-karmada.js';
import type { ResourceRequest } from '../request/context.js';

const HOLDS_CLAIMS = new Set(['persistentvolumeclaims', 'namespaces', 'statefulsets.apps']);

const isHostLeaving = ({ fleet, group }: ResourceRequest): boolean =>
  isTerminating(fleet.clusters.get(group.spec.cluster));

/** Karmada's controllers never impersonate, while karmadactl's calls always do. */
function isFromUser({ caller, incoming }: ResourceRequest): boolean {
  return 'impersonate-user' in caller.identity || /^kubectl\b/.test(incoming.headers['user-agent'] ?? '');
}

async function keepsClaims(request: ResourceRequest): Promise<boolean> {
  const { target, address, hostState, fleet } = request;
  const mayHoldClaims =
    HOLDS_CLAIMS.has(target.resource) ||
    (address.namespace !== undefined && hostState.claims.mayBeIn(address.namespace));
  if (target.name === undefined || !mayHoldClaims || isFromUser(request)) return false;
  await authorize(request);
  const copy = (await readCurrent(request)) as KubeObject | undefined;
  return copy !== undefined && keepClaimsOf({ karmada: fleet.karmada, host: hostState.host.client }, copy);
}

/** Why a DELETE must be skipped, if it must. It reads from Karmada, because the cached group may be out of date. */
export async function reasonToRetain(
  request: ResourceRequest,
  isDryRun: boolean,
): Promise<string | undefined> {
  const { group: name } = request.view;
  const [stored, cluster] = await callKarmada(
    request,
    `cannot tell whether the group ${name} keeps its objects`,
    (karmada, signal) =>
      Promise.all([karmada.get(NODE_GROUPS, { name }, signal), karmada.find(CLUSTERS, { name }, signal)]),
  );
  // The stored value may be an edit that the group's set is about to revert.
  if ([stored, request.group].every(({ spec }) => spec.deletionPolicy === 'Delete')) return undefined;
  if ([stored, cluster].some(isTerminating) || isHostLeaving(request)) {
    await authorize(request);
    return `the group ${name} is being deleted, and keeps its objects`;
  }
  if (isDryRun || !(await keepsClaims(request))) return undefined;
  return `the group ${name} keeps a volume claim until its template or namespace is deleted in Karmada`;
}

function isSetLeaving({ fleet, group }: ResourceRequest): boolean {
  const set = fleet.sets.get(labelOf(group.metadata.labels, SET_LABEL) ?? '');
  return isTerminating(set) && !hasFinalizer(set, 'orphan');
}

/** The groups of a host or a set leave one by one. Karmada must not move replicas from the first ones into the last. */
export function rejectIfLeaving(request: ResourceRequest): void {
  const { fleet, group } = request;
  const cluster = fleet.clusters.get(group.metadata.name);
  const isLeaving = isTerminating(group) || isHostLeaving(request) || isSetLeaving(request);
  // Once the Cluster is terminating, Karmada writes only to release a preserved object, and that must succeed.
  if (isLeaving && cluster && !isTerminating(cluster) && !isFromUser(request))
    throw unavailable(`the group ${group.metadata.name} is leaving Karmada`);
}

/** Call this before a workload is created again, so that it finds its retained volume claims as it left them. */
export async function releaseKeptClaims(
  request: ResourceRequest,
  { kind, metadata }: ApiObject,
): Promise<void> {
  const { hostState, info } = request;
  const kept = hostState.claims.keptFor(request.address.namespace ?? '', workloadKeyOf(kind, metadata.name));
  if (kept.length === 0 || info.query.has('dryRun')) return;
  await authorize(request);
  for (const claim of kept) await releaseClaim(hostState.host.client, claim);
}
