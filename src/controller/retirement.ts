// Taking a group out of Karmada, because it is being deleted or its host is leaving.
import { GROUP_FINALIZER, SET_LABEL } from '../api/labels.js';
import { NODE_GROUPS, type NodeGroup } from '../api/node-group.js';
import { isClusterOf } from '../groups/group-cluster.js';
import { memberFor, valueOfMember } from '../groups/set-members.js';
import { isTerminating } from '../kube/objects.js';
import { CLUSTERS } from '../kube/resources.js';
import { labelOf } from '../kube/selectors.js';
import { sleep } from '../util/waiting.js';
import { removeAgent } from './agent.js';
import { finishClusterRemoval, unassign } from './cluster-removal.js';
import { record } from './events.js';
import { removePolicies } from './group-overrides.js';
import { removeSecrets } from './group-secrets.js';
import { ready, type Findings } from './group-status.js';
import { sweep } from './sweep.js';
import type { Term } from './term.js';
import { isCrdLeaving, setFinalizer } from './writes.js';

// Time for every replica's gateway to learn of a changed deletionPolicy.
const POLICY_SPREAD_MS = 2000;
const SWEEP_INTERVAL_MS = 2000;

const waitingFor = (what: string): Findings => ({
  ready: ready('False', 'Terminating', `waiting for ${what}`),
});

/** A set's template takes a while to reach its groups, and never reaches one that is already being deleted. */
function isRetainedBySet({ fleet }: Term, group: NodeGroup): boolean {
  const set = fleet.sets.get(labelOf(group.metadata.labels, SET_LABEL) ?? '');
  const value = set && valueOfMember(set, group);
  return (
    set !== undefined && value !== undefined && memberFor(set, value, group).spec.deletionPolicy !== 'Delete'
  );
}

/** Turns Delete into Retain where nobody asks for a workload to go. Returns whether it did. */
async function spareIfUnasked(term: Term, group: NodeGroup): Promise<boolean> {
  if (group.spec.deletionPolicy !== 'Delete') return false;
  // Deleting the CRD deletes every group.
  if (!isRetainedBySet(term, group) && !(await isCrdLeaving(term.karmada, NODE_GROUPS))) return false;
  await term.karmada.patch(NODE_GROUPS, group.metadata, { spec: { deletionPolicy: 'Retain' } });
  await sleep(POLICY_SPREAD_MS, term.signal);
  return true;
}

/** Returns what is still awaited. */
async function clearHost(term: Term, group: NodeGroup): Promise<string | undefined> {
  const { cluster: host, deletionPolicy } = group.spec;
  if (deletionPolicy !== 'Delete' && term.syncMode === 'Push') return undefined;
  const view = term.viewOf(host);
  if (!view) {
    await record(term, group, {
      type: 'Warning',
      reason: 'NotSwept',
      message: `the host ${host} is not joined, so nothing on it was removed`,
    });
    return undefined;
  }
  if (view.reach !== 'current') return `the host ${host} to be reachable`;
  if (term.syncMode === 'Pull') await removeAgent(term, group, view.host.client);
  return deletionPolicy === 'Delete' ? sweep(term, group, view) : undefined;
}

/** Returns what to report, or undefined once the group has been let go. */
export async function retire(term: Term, group: NodeGroup): Promise<Findings | undefined> {
  const { fleet, karmada } = term;
  const { name } = group.metadata;
  // The cache may not yet hold a Cluster that was made a moment ago.
  const cluster = fleet.clusters.get(name) ?? (await karmada.find(CLUSTERS, { name }));
  const hasCluster = cluster !== undefined && isClusterOf(group, cluster);
  if (await spareIfUnasked(term, group)) return undefined;
  if (hasCluster && isTerminating(cluster)) return waitingFor(await finishClusterRemoval(term, cluster));
  term.signal.throwIfAborted();
  if (hasCluster) {
    await karmada.remove(CLUSTERS, cluster.metadata);
    return waitingFor('Karmada to remove the Cluster');
  }
  // Its shares may have been restored for a Cluster that was never made.
  if (!cluster) await unassign(term, name);
  const awaited = await clearHost(term, group);
  if (awaited !== undefined) {
    term.queues.group.addAfter(name, SWEEP_INTERVAL_MS);
    return waitingFor(awaited);
  }
  await removePolicies(term, name);
  if (term.syncMode === 'Push') await removeSecrets(term, name, fleet.clusters.get(group.spec.cluster));
  await setFinalizer(karmada, NODE_GROUPS, group, { finalizer: GROUP_FINALIZER, present: false });
  return undefined;
}
