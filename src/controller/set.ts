import { setImmediate as nextTurn } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { SET_FINALIZER } from '../api/labels.js';
import { NODE_GROUP_SETS, type NodeGroupSet } from '../api/node-group-set.js';
import { NODE_GROUPS, type NodeGroup } from '../api/node-group.js';
import { isClusterOf } from '../groups/group-cluster.js';
import { memberFor, parentsOf, valueOfMember, valuesAmong } from '../groups/set-members.js';
import { conditionOf, mergeConditions, type ConditionUpdate } from '../kube/conditions.js';
import { hasCode } from '../kube/errors.js';
import { hasFinalizer, isTerminating } from '../kube/objects.js';
import { joinTruncated } from '../util/text.js';
import { TimeSlicer } from '../util/time-slicer.js';
import { record } from './events.js';
import { hostUnreachable, ready } from './group-status.js';
import type { Term } from './term.js';
import { isCrdLeaving, isRefusal, setFinalizer } from './writes.js';

const RETRY_MS = 1000;

/** By label value. */
function membersOf(term: Term, set: NodeGroupSet): Map<string, NodeGroup> {
  const members = new Map<string, NodeGroup>();
  for (const group of term.fleet.storedGroups.values()) {
    const value = valueOfMember(set, group);
    if (value !== undefined) members.set(value, group);
  }
  return members;
}

/** Makes or updates the group for one value. Returns why that cannot be done. */
async function syncMember(
  term: Term,
  set: NodeGroupSet,
  value: string,
): Promise<{ reason: string; message: string } | undefined> {
  const { fleet, karmada } = term;
  const fresh = memberFor(set, value);
  const { name } = fresh.metadata;
  const [group, cluster] = [fleet.storedGroups.get(name), fleet.clusters.get(name)];
  const subject = `${set.spec.byLabel}=${value}`;
  if (group ? valueOfMember(set, group) !== value : cluster && !isClusterOf(fresh, cluster))
    return {
      reason: 'NameClash',
      message: `${subject} needs the name ${name}, which another ${group ? 'NodeGroup' : 'Cluster'} has`,
    };
  const wanted = group ? memberFor(set, value, group) : fresh;
  if (isTerminating(group) || isDeepStrictEqual(wanted, group)) return undefined;
  try {
    await (group ? karmada.update(NODE_GROUPS, wanted) : karmada.create(NODE_GROUPS, wanted));
  } catch (error) {
    // Another write came first. That must not hold up the other groups.
    if (hasCode(error, 404, 409)) term.queues.set.addAfter(set.metadata.name, RETRY_MS);
    else if (isRefusal(error)) return { reason: 'Refused', message: `${subject}: ${error.message}` };
    else throw error;
  }
  return undefined;
}

/** A group that has lost its nodes is kept, and still follows the template. */
async function syncMembers(term: Term, set: NodeGroupSet): Promise<ConditionUpdate | undefined> {
  const { cluster: host } = set.spec;
  const view = term.viewOf(host);
  const seen = view?.reach === 'current' ? valuesAmong(set, view.nodes.values(), view.membership) : [];
  const problems = [];
  for (const value of [...new Set([...membersOf(term, set).keys(), ...seen])].sort()) {
    await nextTurn(undefined, { signal: term.signal });
    // With many groups to write, the set may have changed or gone meanwhile; then it is queued again.
    if (term.fleet.sets.get(set.metadata.name)?.metadata.generation !== set.metadata.generation)
      return undefined;
    const problem = await syncMember(term, set, value);
    if (problem) problems.push(problem);
  }
  if (problems[0])
    return ready(
      'False',
      problems[0].reason,
      joinTruncated(
        problems.map(({ message }) => message),
        '; ',
      ),
    );
  if (!view) return ready('False', 'HostNotFound', `${host} is not a host that is joined to Karmada`);
  if (view.reach === 'unreachable') return hostUnreachable(view);
  const missing = parentsOf(set).find((parent) => !term.groupOn(host, parent));
  if (missing !== undefined)
    return ready(
      'False',
      'WithinUnresolved',
      `the template is within ${missing}, which is not a group of this host`,
    );
  return view.reach === 'current'
    ? ready('True', 'Ready', `every value of ${set.spec.byLabel} has its group`)
    : undefined;
}

async function deleteMember(term: Term, group: NodeGroup, wanted: NodeGroup): Promise<void> {
  const { karmada, queues } = term;
  const { metadata } = group;
  const { resourceVersion } = metadata;
  const { deletionPolicy = 'Retain' } = wanted.spec;
  // Its own reconciler sees whether the template has changed to Retain since.
  if (isTerminating(group)) queues.group.add(metadata.name);
  // The last change of the template may not have reached it. This write brings the set back here.
  else if (deletionPolicy !== group.spec.deletionPolicy)
    await karmada.patch(NODE_GROUPS, metadata, { metadata: { resourceVersion }, spec: { deletionPolicy } });
  // The garbage collector may have orphaned it since the cache last heard.
  else await karmada.removeUnchanged(NODE_GROUPS, metadata);
}

/** Deletes the set's groups, each by its own deletionPolicy. Returns whether the set can go. */
async function dissolve(term: Term, set: NodeGroupSet): Promise<boolean> {
  const { karmada } = term;
  const isSet = ({ uid }: { uid: string }): boolean => uid === set.metadata.uid;
  const members = [...membersOf(term, set)].filter(([, { metadata }]) =>
    metadata.ownerReferences?.some(isSet),
  );
  // Neither `kubectl delete --cascade=orphan` nor deleting the CRD asks for any group to go.
  if (!hasFinalizer(set, 'orphan') && !(await isCrdLeaving(karmada, NODE_GROUP_SETS))) {
    const pacer = new TimeSlicer();
    for (const [value, group] of members) {
      await pacer.yieldIfDue();
      await deleteMember(term, group, memberFor(set, value, group));
    }
    return members.length === 0;
  }
  for (const [, { metadata }] of members) {
    const { resourceVersion } = metadata;
    const ownerReferences = metadata.ownerReferences?.filter((owner) => !isSet(owner));
    await karmada.patch(NODE_GROUPS, metadata, { metadata: { resourceVersion, ownerReferences } });
  }
  return true;
}

function waitingForMembers(term: Term, set: NodeGroupSet): ConditionUpdate {
  const names = [...membersOf(term, set).values()].map(({ metadata }) => metadata.name);
  return ready('False', 'Terminating', `waiting for the groups to go: ${joinTruncated(names.sort())}`);
}

async function writeStatus(term: Term, set: NodeGroupSet, verdict: ConditionUpdate): Promise<void> {
  const members = [...membersOf(term, set).values()];
  const { generation: observedGeneration } = set.metadata;
  const status = {
    observedGeneration,
    groups: members.length,
    readyGroups: members.filter((group) => conditionOf(group, 'Ready')?.status === 'True').length,
    conditions: mergeConditions(set.status?.conditions, [{ ...verdict, observedGeneration }]),
  };
  if (isDeepStrictEqual(status, set.status)) return;
  await term.karmada.update(NODE_GROUP_SETS, { ...set, status }, 'status');
  const { reason, message } = verdict;
  const before = set.status?.groups ?? 0;
  if (members.length !== before)
    await record(term, set, {
      type: 'Normal',
      reason: 'GroupsChanged',
      message: `the number of groups went from ${before} to ${members.length}`,
    });
  if (verdict.status !== 'True' && reason !== 'Terminating' && reason !== conditionOf(set, 'Ready')?.reason)
    await record(term, set, { type: 'Warning', reason, message });
}

export async function reconcileSet(term: Term, name: string): Promise<void> {
  const { fleet, karmada } = term;
  let set = fleet.sets.get(name);
  if (!set || !fleet.isOurs(set.spec.cluster)) return;
  const host = fleet.clusters.get(set.spec.cluster);
  // A Pull host that is not itself in Karmada looks to a central installation like a host yet to be joined.
  if (!host && (set.spec.template?.spec?.syncMode ?? 'Push') !== term.syncMode) return;
  if (isTerminating(set)) {
    if (!hasFinalizer(set, SET_FINALIZER)) return;
    if (await dissolve(term, set))
      await setFinalizer(karmada, NODE_GROUP_SETS, set, { finalizer: SET_FINALIZER, present: false });
    else await writeStatus(term, set, waitingForMembers(term, set));
    return;
  }
  // Once its host has left, a set may be no installation's, and so must not need one to be deleted.
  const present = term.viewOf(set.spec.cluster) !== undefined && !isTerminating(host);
  set = await setFinalizer(karmada, NODE_GROUP_SETS, set, { finalizer: SET_FINALIZER, present });
  const verdict = await syncMembers(term, set);
  if (verdict) await writeStatus(term, set, verdict);
}
