// A group's life up to its deletion. Each step reads only the stored state, so any leader can take the next.
import { isDeepStrictEqual } from 'node:util';
import { GROUP_FINALIZER, GROUP_LABEL, HOST_FINALIZER } from '../api/labels.js';
import { DEFAULT_MIN_READY_NODES, NODE_GROUPS, type NodeGroup } from '../api/node-group.js';
import {
  clusterFor,
  hasNodesTaint,
  isClusterOf,
  NODES_READY,
  patchForCluster,
  type Access,
} from '../groups/group-cluster.js';
import { conditionOf, mergeConditions, type ConditionUpdate } from '../kube/conditions.js';
import { hasFinalizer, isTerminating } from '../kube/objects.js';
import { CLUSTERS } from '../kube/resources.js';
import { labelOf } from '../kube/selectors.js';
import type { Cluster } from '../kube/types.js';
import { joinTruncated } from '../util/text.js';
import { checkAgentSettings, syncAgent } from './agent.js';
import { finishClusterRemoval } from './cluster-removal.js';
import { isServiceAwaited, whyNoServiceFor } from './estimator-services.js';
import { record } from './events.js';
import { syncOverrides } from './group-overrides.js';
import { syncSecrets } from './group-secrets.js';
import { hostUnreachable, ready, writeStatus, type Findings } from './group-status.js';
import type { HostView } from './host-view.js';
import { mislabelledNodes } from './node-labels.js';
import { retire } from './retirement.js';
import { mayHaveRetainedCopies } from './returning-groups.js';
import { Obstacle, type Term } from './term.js';
import { isRefusal, setFinalizer } from './writes.js';

// A start that takes less than this is not worth a status write.
const QUIET_START_MS = 3000;
// Groups that return together are scanned together, so that a workload gets all its shares back at once.
const SCAN_DELAY_MS = 1000;
const RETRY_OBSTACLE_MS = 30_000;

const starting = (what: string): ConditionUpdate => ready('False', 'Starting', `waiting for ${what}`);

function checkName(group: NodeGroup, cluster: Cluster | undefined): void {
  if (cluster && !isClusterOf(group, cluster))
    throw new Obstacle('NameTaken', `another Cluster is named ${group.metadata.name}`);
}

/** Throws unless this installation can serve the group. */
function admit(term: Term, group: NodeGroup): void {
  const { cluster: hostName, syncMode = 'Push' } = group.spec;
  const [host, cluster] = [hostName, group.metadata.name].map((it) => term.fleet.clusters.get(it));
  if (syncMode !== term.syncMode) {
    const needed = syncMode === 'Pull' ? `inside ${hostName}, with --local-host` : 'that Karmada can reach';
    throw new Obstacle('WrongSyncMode', `syncMode ${syncMode} needs an installation ${needed}`);
  }
  if (syncMode === 'Pull') checkAgentSettings(term);
  else if (!host) throw new Obstacle('HostNotFound', `no Cluster named ${hostName} is joined to Karmada`);
  if (isTerminating(host)) throw new Obstacle('HostLeaving', `the host ${hostName} is leaving Karmada`);
  if (labelOf(host?.metadata.labels, GROUP_LABEL) !== undefined)
    throw new Obstacle('HostIsGroup', `${hostName} is a group, not a host: use within`);
  checkName(group, cluster);
}

/** What a new Cluster still has to wait for. */
function whatBirthAwaits(term: Term, group: NodeGroup, view: HostView): string | undefined {
  const {
    metadata: { name },
    spec,
  } = group;
  if (!term.scannedGroups.has(name) && mayHaveRetainedCopies(term, group)) {
    term.queues.scan.addAfter(spec.cluster, SCAN_DELAY_MS);
    return 'its retained copies to be found';
  }
  const host = term.fleet.clusters.get(spec.cluster);
  if (host && !hasFinalizer(host, HOST_FINALIZER)) return `a finalizer on the host ${spec.cluster}`;
  const unserved = [name, spec.cluster].find((it) => isServiceAwaited(term, it));
  if (unserved) return `the estimator Service of ${unserved}`;
  const nodes = mislabelledNodes(view, name);
  return nodes.length > 0 ? `the labels of the nodes ${joinTruncated(nodes.sort())}` : undefined;
}

function judgeNodes(
  { spec }: NodeGroup,
  { nodes, readyNodes }: NonNullable<Findings['counts']>,
): ConditionUpdate {
  const { minReadyNodes = DEFAULT_MIN_READY_NODES } = spec;
  // No counts while all is well: each write to a Cluster wakes several of Karmada's controllers.
  return readyNodes >= minReadyNodes
    ? {
        type: NODES_READY,
        status: 'True',
        reason: 'EnoughNodes',
        message: `minReadyNodes (${minReadyNodes}) is met`,
      }
    : {
        type: NODES_READY,
        status: 'False',
        reason: 'NotEnoughNodes',
        message: `${readyNodes} of ${nodes} nodes are Ready; minReadyNodes is ${minReadyNodes}`,
      };
}

function judgeCluster(cluster: Cluster, nodes: ConditionUpdate): ConditionUpdate {
  const seenByKarmada = conditionOf(cluster, 'Ready');
  if (nodes.status === 'False') return ready('False', nodes.reason, nodes.message);
  if (!seenByKarmada) return starting('the first status of the Cluster');
  if (seenByKarmada.status !== 'True')
    return ready('False', 'ClusterNotReady', `Karmada reports: ${seenByKarmada.message}`);
  return ready('True', 'Ready', 'the Cluster is Ready and has enough Ready nodes');
}

async function createCluster(term: Term, group: NodeGroup, wanted: Cluster): Promise<Cluster> {
  const created = await term.karmada.create(CLUSTERS, wanted);
  const message = whyNoServiceFor(term, group.metadata.name) ?? whyNoServiceFor(term, group.spec.cluster);
  if (message) await record(term, group, { type: 'Warning', reason: 'NoEstimator', message });
  return created;
}

async function patchCluster(term: Term, actual: Cluster, wanted: Cluster): Promise<Cluster> {
  const patch = patchForCluster(actual, wanted);
  return patch ? term.karmada.patch(CLUSTERS, { name: actual.metadata.name }, patch) : actual;
}

async function setNodesReady(
  term: Term,
  { metadata, status }: Cluster,
  verdict: ConditionUpdate,
): Promise<void> {
  const conditions = mergeConditions(status?.conditions, [verdict]);
  if (isDeepStrictEqual(conditions, status?.conditions)) return;
  const { name, resourceVersion } = metadata;
  await term.karmada.patch(
    CLUSTERS,
    { name, subresource: 'status' },
    { metadata: { resourceVersion }, status: { conditions } },
  );
}

/** Most starts are over so soon that what they wait for is not worth a write. */
function reportIfSlow(term: Term, { metadata }: NodeGroup, findings: Findings): Findings | undefined {
  if (Date.now() - Date.parse(metadata.creationTimestamp ?? '') > QUIET_START_MS) return findings;
  term.queues.group.addAfter(metadata.name, QUIET_START_MS);
  return undefined;
}

async function serveReadable(
  term: Term,
  group: NodeGroup,
  view: HostView,
  access: Access,
): Promise<Findings | undefined> {
  const { name } = group.metadata;
  const counts = { nodes: view.membership.nodesOf(name).size, readyNodes: view.readyNodesOf(name) };
  const nodes = judgeNodes(group, counts);
  const problem = view.membership.problemOf(name);
  const unresolved = problem === undefined ? undefined : ready('False', 'WithinUnresolved', problem);
  // Before the Cluster is made or untainted: a workload that arrives without its overrides would roll later.
  const overrides = unresolved ? undefined : await syncOverrides(term, group, view);
  const found = { counts, overrides };
  const cluster = term.fleet.clusters.get(name);
  checkName(group, cluster);
  if (cluster && isTerminating(cluster))
    return { ...found, ready: starting(await finishClusterRemoval(term, cluster)) };
  if (!cluster) {
    if (unresolved) return { ...found, ready: unresolved };
    if (
      overrides?.blockedKinds.length &&
      !isDeepStrictEqual(overrides.blockedKinds, group.status?.blockedKinds)
    )
      return { ...found, ready: starting('the gateway to learn what to refuse') };
    const wait = whatBirthAwaits(term, group, view);
    if (wait !== undefined) return reportIfSlow(term, group, { ...found, ready: starting(wait) });
  }
  term.signal.throwIfAborted();
  const wanted = clusterFor(group, access, nodes.status === 'False');
  const current = await patchCluster(term, cluster ?? (await createCluster(term, group, wanted)), wanted);
  await setNodesReady(term, current, nodes);
  if (term.syncMode === 'Pull') await syncAgent(term, group, view.host.client);
  return { ...found, ready: unresolved ?? judgeCluster(current, nodes) };
}

/** Undefined while there is nothing worth reporting. */
async function serve(term: Term, group: NodeGroup): Promise<Findings | undefined> {
  const { clusters } = term.fleet;
  const host = clusters.get(group.spec.cluster);
  const access = host && term.syncMode === 'Push' ? await syncSecrets(term, group, host) : {};
  const view = term.viewOf(group.spec.cluster);
  if (view?.reach === 'current') return serveReadable(term, group, view, access);
  // Nothing is known about the nodes, so all that follows from them stays as it is.
  const cluster = clusters.get(group.metadata.name);
  checkName(group, cluster);
  if (cluster) await patchCluster(term, cluster, clusterFor(group, access, hasNodesTaint(cluster)));
  return view?.reach === 'unreachable' ? { ready: hostUnreachable(view) } : undefined;
}

export async function reconcileGroup(term: Term, name: string): Promise<void> {
  const { fleet, karmada } = term;
  let group = fleet.groups.get(name);
  if (!group) {
    // If its finalizer was taken off by hand, its Cluster is left, and keeps its overrides and Secrets.
    term.statusWrittenAt.delete(name);
    term.policiesWrittenAt.delete(name);
    return;
  }
  const isServedElsewhere = hasFinalizer(group, GROUP_FINALIZER) && !term.serves(group);
  if (!fleet.isOurs(group.spec.cluster) || isServedElsewhere) return;
  try {
    let findings: Findings | undefined;
    if (
      term.serves(group) &&
      (isTerminating(group) || isTerminating(fleet.clusters.get(group.spec.cluster)))
    ) {
      findings = await retire(term, group);
    } else if (!isTerminating(group)) {
      admit(term, group);
      const stored = await setFinalizer(karmada, NODE_GROUPS, group, {
        finalizer: GROUP_FINALIZER,
        present: true,
      });
      // The answer is the group as it is stored, which its set may be about to change.
      group = { ...group, metadata: { ...stored.metadata, labels: group.metadata.labels } };
      findings = await serve(term, group);
    }
    if (findings) await writeStatus(term, group, findings);
  } catch (error) {
    const obstacle = isRefusal(error) ? new Obstacle('Refused', error.message) : error;
    if (!(obstacle instanceof Obstacle)) throw error;
    // Of two installations, the one with the other mode only explains what the right one has not looked at.
    const isExplained = obstacle.reason === 'WrongSyncMode' && conditionOf(group, 'Ready') !== undefined;
    if (!isExplained)
      await writeStatus(term, group, { ready: ready('False', obstacle.reason, obstacle.message) });
    if (!(error instanceof Obstacle)) throw error;
    term.queues.group.addAfter(name, RETRY_OBSTACLE_MS);
  }
}
