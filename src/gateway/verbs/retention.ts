// What deletionPolicy Retain keeps of the things that Karmada deletes.
import { SET_LABEL } from '../../api/labels.js';
import { NODE_GROUPS } from '../../api/node-group.js';
import { hasFinalizer, isTerminating, type ApiObject } from '../../kube/objects.js';
import { CLUSTERS } from '../../kube/resources.js';
import { labelOf } from '../../kube/selectors.js';
import type { KubeObject } from '../../kube/types.js';
import { keepClaimsOf, releaseClaim, workloadKeyOf } from '../../retention/keep-claims.js';
import type { Exchange } from '../exchange.js';
import { unavailable } from '../refusals.js';
import { askKarmada } from './karmada.js';

const HOLDS_CLAIMS = new Set(['persistentvolumeclaims', 'namespaces', 'statefulsets.apps']);

const isHostLeaving = ({ visit: { fleet, group } }: Exchange): boolean =>
  isTerminating(fleet.clusters.get(group.spec.cluster));

/** Karmada's controllers never impersonate, while karmadactl's calls always do. */
function isByPerson({ visit: { caller, request } }: Exchange): boolean {
  return 'impersonate-user' in caller.identity || /^kubectl\b/.test(request.headers['user-agent'] ?? '');
}

async function keepsClaims(exchange: Exchange): Promise<boolean> {
  const { target, address, visit } = exchange;
  const { site, fleet } = visit;
  const mayHoldClaims =
    HOLDS_CLAIMS.has(target.resource) ||
    (address.namespace !== undefined && site.claims.mayBeIn(address.namespace));
  if (target.name === undefined || !mayHoldClaims || isByPerson(exchange)) return false;
  await exchange.authorize();
  const copy = (await exchange.readCurrent()) as KubeObject | undefined;
  return copy !== undefined && keepClaimsOf({ karmada: fleet.karmada, host: site.host.client }, copy);
}

/** Why a DELETE is acknowledged and not carried out, if so. Our watch of Karmada may be behind, so this reads. */
export async function whyKept(exchange: Exchange, isDryRun: boolean): Promise<string | undefined> {
  const { group: name } = exchange.view;
  const [stored, cluster] = await askKarmada(
    exchange,
    `cannot tell whether the group ${name} keeps its objects`,
    (karmada, signal) =>
      Promise.all([karmada.get(NODE_GROUPS, { name }, signal), karmada.find(CLUSTERS, { name }, signal)]),
  );
  // The stored value may be an edit that the group's set is about to revert.
  if ([stored, exchange.visit.group].every(({ spec }) => spec.deletionPolicy === 'Delete')) return undefined;
  if ([stored, cluster].some(isTerminating) || isHostLeaving(exchange)) {
    await exchange.authorize();
    return `the group ${name} is being deleted, and keeps its objects`;
  }
  if (isDryRun || !(await keepsClaims(exchange))) return undefined;
  return `the group ${name} keeps a volume claim until its template or namespace is deleted in Karmada`;
}

function isSetLeaving({ visit: { fleet, group } }: Exchange): boolean {
  const set = fleet.sets.get(labelOf(group.metadata.labels, SET_LABEL) ?? '');
  return isTerminating(set) && !hasFinalizer(set, 'orphan');
}

/** A host's or a set's groups leave one by one. Karmada must not move the first ones' replicas into the last. */
export function refuseIfLeaving(exchange: Exchange): void {
  const { fleet, group } = exchange.visit;
  const cluster = fleet.clusters.get(group.metadata.name);
  const isLeaving = isTerminating(group) || isHostLeaving(exchange) || isSetLeaving(exchange);
  // Once the Cluster is terminating, Karmada's only writes are those that let go of a preserved object.
  if (isLeaving && cluster && !isTerminating(cluster) && !isByPerson(exchange))
    throw unavailable(`the group ${group.metadata.name} is leaving Karmada`);
}

/** Must come before a workload is created again, so that it finds the claims that were kept for it as it left them. */
export async function releaseKeptClaims(exchange: Exchange, { kind, metadata }: ApiObject): Promise<void> {
  const { site, call } = exchange.visit;
  const kept = site.claims.keptFor(exchange.address.namespace ?? '', workloadKeyOf(kind, metadata.name));
  if (kept.length === 0 || call.query.has('dryRun')) return;
  await exchange.authorize();
  for (const claim of kept) await releaseClaim(site.host.client, claim);
}
