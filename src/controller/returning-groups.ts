// A group that returns to Karmada finds the copies that it retained. Each is taken up again, or removed once its
// workload runs elsewhere. A copy whose template Karmada does not have stays: Karmada may have been emptied.
import uniqBy from 'lodash/uniqBy.js';
import { DEFAULT_MIN_READY_NODES, type NodeGroup } from '../api/node-group.js';
import { clusterFor, isClusterOf } from '../groups/group-cluster.js';
import { conditionOf, formatTime, mergeConditions } from '../kube/conditions.js';
import { bindingsOf, type AssignedCluster, type Binding } from '../kube/karmada/bindings.js';
import { isDivided, unassignedReplicas } from '../kube/karmada/placement.js';
import { MANAGED_LABEL } from '../kube/karmada/works.js';
import { isTerminating } from '../kube/objects.js';
import { keyOf, NAMESPACES } from '../kube/resources.js';
import type { Cluster, KubeObject } from '../kube/types.js';
import { runsElsewhere, sharesToRestore, type RetainedShare } from '../retention/retained-copies.js';
import { groupBy } from '../util/collections.js';
import { valueAt } from '../util/json-path.js';
import { copiesOn, readUnmanaged, removeCopy, type Copy } from './copies.js';
import { record } from './events.js';
import type { Term } from './term.js';

/** The group's Cluster as the scheduler will see it once it is Ready. Undefined if the group is not returning here. */
function clusterToBe(term: Term, host: string, name: string): Cluster | undefined {
  const [group, actual, view] = [term.groupOn(host, name), term.fleet.clusters.get(name), term.viewOf(host)];
  if (!group || !view || [group, actual, term.fleet.clusters.get(host)].some(isTerminating)) return undefined;
  if ((group.spec.syncMode ?? 'Push') !== term.syncMode || (actual && !isClusterOf(group, actual)))
    return undefined;
  if (!actual)
    return clusterFor(
      group,
      {},
      view.readyNodesOf(name) < (group.spec.minReadyNodes ?? DEFAULT_MIN_READY_NODES),
    );
  const taints = actual.spec.taints?.filter(
    ({ key }) => !/^cluster\.karmada\.io\/(not-ready|unreachable)$/.test(key),
  );
  return { ...actual, spec: { ...actual.spec, taints } };
}

/** Whether something on the host is older than the group's Cluster, and so is from an earlier one. */
function predatesCluster(term: Term, host: string, group: string, createdAt: string): boolean {
  const cluster = clusterToBe(term, host, group);
  const bornAt = cluster?.metadata.creationTimestamp;
  return cluster !== undefined && (bornAt === undefined || createdAt < bornAt);
}

export function mayHaveRetainedCopies(term: Term, { metadata: { name }, spec }: NodeGroup): boolean {
  const namespaces = term.viewOf(spec.cluster)?.namespacesOf(name) ?? [];
  return namespaces.some(({ createdAt }) => predatesCluster(term, spec.cluster, name, createdAt));
}

function replicasIn(copy: KubeObject): number {
  return Number(valueAt(copy, ['spec', 'replicas']) ?? valueAt(copy, ['spec', 'parallelism']) ?? 1);
}

/** The scheduler leaves a binding alone when all its replicas have a cluster, so its last failure would stay. */
async function markScheduled(term: Term, binding: Binding): Promise<void> {
  if (!isDivided(binding) || unassignedReplicas(binding) !== 0) return;
  const message = 'edgegroups gave the replicas back to the groups that had retained them';
  const scheduled = { type: 'Scheduled', status: 'True', reason: 'Success', message };
  const conditions = mergeConditions(binding.status?.conditions, [scheduled]);
  const lastScheduledTime = formatTime();
  await term.karmada.patch(
    bindingsOf(binding.metadata),
    { ...binding.metadata, subresource: 'status' },
    { status: { conditions, lastScheduledTime } },
  );
}

/** Returns whether the binding was changed. */
async function restoreShares(term: Term, binding: Binding, copies: readonly Copy[]): Promise<boolean> {
  const sharesOf = (copy: Copy, replicas: number): RetainedShare[] => {
    const cluster = clusterToBe(term, copy.host, copy.origin.group);
    return cluster ? [{ cluster, replicas, createdAt: copy.createdAt }] : [];
  };
  // Most bindings need nothing, which shows without reading a copy.
  if (
    sharesToRestore(
      binding,
      copies.flatMap((it) => sharesOf(it, 1)),
    ).length === 0
  )
    return false;
  const retained: RetainedShare[] = [];
  for (const copy of copies) {
    const current = await readUnmanaged(term, copy);
    if (typeof current === 'object') retained.push(...sharesOf(copy, replicasIn(current)));
  }
  const added = sharesToRestore(binding, retained);
  if (added.length === 0) return false;
  const clusters: AssignedCluster[] = [...(binding.spec.clusters ?? []), ...added];
  const { metadata } = binding;
  const patch = { metadata: { resourceVersion: metadata.resourceVersion }, spec: { clusters } };
  await markScheduled(term, await term.karmada.patch(bindingsOf(metadata), metadata, patch));
  return true;
}

/** Returns whether the copy needs no more attention. */
async function settleCopy(term: Term, binding: Binding, copy: Copy): Promise<boolean> {
  const { host, origin, createdAt } = copy;
  const [group, cluster] = [term.groupOn(host, origin.group), clusterToBe(term, host, origin.group)];
  if (!group || !cluster) return true;
  if (conditionOf(cluster, 'Ready')?.status !== 'True') return false;
  if (binding.status?.aggregatedStatus?.some((it) => it.clusterName === origin.group && it.applied))
    return true;
  const canGo = (it: Binding | undefined): boolean =>
    it !== undefined &&
    it.spec.resource.uid === origin.templateUid &&
    runsElsewhere(it, { cluster, createdAt }, term.bindings.get);
  if (!canGo(binding) || !canGo(await term.karmada.find(bindingsOf(binding.metadata), binding.metadata)))
    return false;
  const current = await readUnmanaged(term, copy);
  if (typeof current === 'object' && (await removeCopy(term, group, copy.of, current))) {
    const message = `removed the retained ${copy.of.kind} ${keyOf(copy.address)}, which Karmada has placed elsewhere`;
    await record(term, group, { type: 'Normal', reason: 'RetainedCopyRemoved', message });
  }
  return current !== 'managed';
}

/** The key is a binding's. */
export async function reconcileRetained(term: Term, key: string): Promise<void> {
  const copies = [...term.retainedCopies.get(key)];
  const name = copies[0]?.origin.binding;
  const binding = name && term.bindings.get(name);
  if (!binding || isTerminating(binding)) return;
  const returned = copies.filter(({ origin }) => term.fleet.clusters.get(origin.group));
  if (await restoreShares(term, binding, returned)) return;
  for (const copy of returned)
    if (await settleCopy(term, binding, copy)) term.retainedCopies.delete(key, copy);
}

async function findRetained(term: Term, host: string): Promise<Copy[]> {
  const bound = term.bindings.values().map(({ spec }) => spec.resource);
  // A namespace holds other things than its own copy, so it is never removed here.
  const types = uniqBy(bound, ({ apiVersion, kind }) => `${apiVersion} ${kind}`).filter(
    ({ kind }) => kind !== NAMESPACES.kind,
  );
  const found: Copy[][] = [];
  for (const type of types) found.push(await copiesOn(term, host, type, `${MANAGED_LABEL}=true`));
  return found
    .flat()
    .filter(
      ({ origin, createdAt }) => origin.binding && predatesCluster(term, host, origin.group, createdAt),
    );
}

/**
 * Finds the retained copies of all a host's groups. Their shares are restored before their Clusters are made, or the
 * scheduler would give everything to whichever group turns Ready first.
 */
export async function scanHost(term: Term, host: string): Promise<void> {
  const returning = term.groupsOfHost(host).filter((group) => mayHaveRetainedCopies(term, group));
  if (returning.length === 0 || term.viewOf(host)?.reach !== 'current') return;
  const found = groupBy(await findRetained(term, host), ({ origin }) =>
    keyOf(origin.binding ?? { name: '' }),
  );
  for (const key of [...term.retainedCopies.keys()])
    for (const copy of [...term.retainedCopies.get(key)])
      if (copy.host === host) term.retainedCopies.delete(key, copy);
  for (const [key, copies] of found) for (const copy of copies) term.retainedCopies.add(key, copy);
  for (const [key, copies] of found) {
    const name = copies[0]?.origin.binding;
    const binding = name && term.bindings.get(name);
    term.queues.retained.add(key);
    // One binding that cannot be written must not keep the groups away. Its own queue tries again.
    if (binding) await restoreShares(term, binding, copies).catch(() => false);
  }
  for (const { metadata } of returning) {
    term.scannedGroups.add(metadata.name);
    term.queues.group.add(metadata.name);
  }
}
