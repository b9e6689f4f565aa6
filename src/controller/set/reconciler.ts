// Reconciles a NodeGroupSet: keeps one NodeGroup for each value of a node label.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { SET_FINALIZER } from '../../api/labels.js';
import { NODE_GROUP_SETS, type NodeGroupSet } from '../../api/node-group-set.js';
import { NODE_GROUPS, type NodeGroup } from '../../api/node-group.js';
import { isClusterOf } from '../../groups/group-cluster.js';
import {
  groupForLabelValue,
  labelValueOfGroup,
  parentsOf,
  selectedLabelValues,
} from '../../groups/set-groups.js';
import { conditionOf, mergeConditions, type ConditionUpdate } from '../../kube/conditions.js';
import { hasCode } from '../../kube/errors.js';
import { hasFinalizer, isTerminating } from '../../kube/objects.js';
import { joinTruncated } from '../../util/text.js';
import { TimeSlicer } from '../../util/time-slicer.js';
import type { ReconcileContext } from '../context.js';
import { recordEvent } from '../events.js';
import type { HostCache } from '../host-cache.js';
import { hostUnreachable, readyCondition } from '../ready-condition.js';
import { DONE, type Reconciler, type ReconcileResult } from '../reconciler.js';
import { isCrdBeingDeleted, isRefusal, setFinalizer } from '../writes.js';
import { watchNodesOfSets, watchSets } from './handlers.js';

const CONFLICT_RETRY_MS = 1000;

interface MemberProblem {
  reason: string;
  message: string;
}

interface SetResult extends ReconcileResult {
  /** Undefined if there is nothing to report yet. */
  ready?: ConditionUpdate | undefined;
}

/** The set's groups, by label value. */
function membersOf(ctx: ReconcileContext, set: NodeGroupSet): Map<string, NodeGroup> {
  const members = new Map<string, NodeGroup>();
  for (const group of ctx.fleet.storedGroups.values()) {
    const value = labelValueOfGroup(set, group);
    if (value !== undefined) members.set(value, group);
  }
  return members;
}

/** Creates or updates a group. Returns `conflict` if another write came first, which must not delay the other groups. */
async function writeMember(
  { karmada }: ReconcileContext,
  wanted: NodeGroup,
  actual: NodeGroup | undefined,
  subject: string,
): Promise<MemberProblem | 'conflict' | undefined> {
  try {
    await (actual ? karmada.update(NODE_GROUPS, wanted) : karmada.create(NODE_GROUPS, wanted));
    return undefined;
  } catch (error) {
    if (hasCode(error, 404, 409)) return 'conflict';
    if (isRefusal(error)) return { reason: 'Refused', message: `${subject}: ${error.message}` };
    throw error;
  }
}

/** Brings the group for one value up to date, or returns why that failed. */
async function syncMember(
  ctx: ReconcileContext,
  set: NodeGroupSet,
  value: string,
): Promise<MemberProblem | 'conflict' | undefined> {
  const { fleet } = ctx;
  const fromTemplate = groupForLabelValue(set, value);
  const { name } = fromTemplate.metadata;
  const [group, cluster] = [fleet.storedGroups.get(name), fleet.clusters.get(name)];
  const subject = `${set.spec.byLabel}=${value}`;
  if (group ? labelValueOfGroup(set, group) !== value : cluster && !isClusterOf(fromTemplate, cluster))
    return {
      reason: 'NameClash',
      message: `${subject} needs the name ${name}, which another ${group ? 'NodeGroup' : 'Cluster'} has`,
    };
  const wanted = group ? groupForLabelValue(set, value, group) : fromTemplate;
  if (isTerminating(group) || isDeepStrictEqual(wanted, group)) return undefined;
  return writeMember(ctx, wanted, group, subject);
}

function readyConditionFor(
  ctx: ReconcileContext,
  set: NodeGroupSet,
  cache: HostCache | undefined,
  problems: MemberProblem[],
): ConditionUpdate | undefined {
  const { cluster: host, byLabel } = set.spec;
  const messages = problems.map(({ message }) => message);
  if (problems[0]) return readyCondition('False', problems[0].reason, joinTruncated(messages, '; '));
  if (!cache)
    return readyCondition('False', 'HostNotFound', `${host} is not a host that is joined to Karmada`);
  if (cache.syncState === 'unreachable') return hostUnreachable(cache);
  const missing = parentsOf(set).find((parent) => !ctx.groupOn(host, parent));
  if (missing !== undefined) {
    const message = `the template is within ${missing}, which is not a group of this host`;
    return readyCondition('False', 'WithinUnresolved', message);
  }
  return cache.syncState === 'synced'
    ? readyCondition('True', 'Ready', `every value of ${byLabel} has its group`)
    : undefined;
}

/** A group that has lost its nodes is kept, and still follows the template. */
async function syncMembers(ctx: ReconcileContext, set: NodeGroupSet): Promise<SetResult> {
  const cache = ctx.hostCacheOf(set.spec.cluster);
  const onNodes =
    cache?.syncState === 'synced' ? selectedLabelValues(set, cache.nodes.values(), cache.membership) : [];
  const problems: MemberProblem[] = [];
  let requeueAfterMs: number | undefined;
  for (const value of [...new Set([...membersOf(ctx, set).keys(), ...onNodes])].sort()) {
    await nextTurn(undefined, { signal: ctx.signal });
    // With many groups to write, the set may have been changed or deleted by now. That has enqueued it again.
    if (ctx.fleet.sets.get(set.metadata.name)?.metadata.generation !== set.metadata.generation)
      return { requeueAfterMs };
    const problem = await syncMember(ctx, set, value);
    if (problem === 'conflict') requeueAfterMs = CONFLICT_RETRY_MS;
    else if (problem) problems.push(problem);
  }
  return { ready: readyConditionFor(ctx, set, cache, problems), requeueAfterMs };
}

async function deleteMember(
  { karmada }: ReconcileContext,
  group: NodeGroup,
  wanted: NodeGroup,
): Promise<void> {
  const { metadata } = group;
  const { resourceVersion } = metadata;
  const { deletionPolicy = 'Retain' } = wanted.spec;
  // The group reconciler checks whether the template has changed to Retain since the deletion began.
  if (isTerminating(group)) return;
  // The template's last change may not have reached the group. This write enqueues the set again.
  if (deletionPolicy !== group.spec.deletionPolicy)
    await karmada.patch(NODE_GROUPS, metadata, { metadata: { resourceVersion }, spec: { deletionPolicy } });
  // The precondition matters: the garbage collector may have orphaned the group since it was cached.
  else await karmada.removeUnchanged(NODE_GROUPS, metadata);
}

/** Deletes the set's groups, each by its own deletionPolicy. Returns whether the set's finalizer can be removed. */
async function deleteOrOrphanMembers(ctx: ReconcileContext, set: NodeGroupSet): Promise<boolean> {
  const { karmada } = ctx;
  const isSet = ({ uid }: { uid: string }): boolean => uid === set.metadata.uid;
  const members = [...membersOf(ctx, set)].filter(([, { metadata }]) =>
    metadata.ownerReferences?.some(isSet),
  );
  // Neither `kubectl delete --cascade=orphan` nor deleting the CRD is a request to delete the groups.
  if (!hasFinalizer(set, 'orphan') && !(await isCrdBeingDeleted(karmada, NODE_GROUP_SETS))) {
    const slicer = new TimeSlicer();
    for (const [value, group] of members) {
      await slicer.yieldIfDue();
      await deleteMember(ctx, group, groupForLabelValue(set, value, group));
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

function waitingForMembers(ctx: ReconcileContext, set: NodeGroupSet): ConditionUpdate {
  const names = [...membersOf(ctx, set).values()].map(({ metadata }) => metadata.name);
  return readyCondition(
    'False',
    'Terminating',
    `waiting for the groups to go: ${joinTruncated(names.sort())}`,
  );
}

async function writeSetStatus(
  ctx: ReconcileContext,
  set: NodeGroupSet,
  condition: ConditionUpdate,
): Promise<void> {
  const members = [...membersOf(ctx, set).values()];
  const { generation: observedGeneration } = set.metadata;
  const status = {
    observedGeneration,
    groups: members.length,
    readyGroups: members.filter((group) => conditionOf(group, 'Ready')?.status === 'True').length,
    conditions: mergeConditions(set.status?.conditions, [{ ...condition, observedGeneration }]),
  };
  if (isDeepStrictEqual(status, set.status)) return;
  await ctx.karmada.update(NODE_GROUP_SETS, { ...set, status }, 'status');
  const { reason, message } = condition;
  const before = set.status?.groups ?? 0;
  if (members.length !== before)
    await recordEvent(ctx, set, {
      type: 'Normal',
      reason: 'GroupsChanged',
      message: `the number of groups went from ${before} to ${members.length}`,
    });
  if (condition.status !== 'True' && reason !== 'Terminating' && reason !== conditionOf(set, 'Ready')?.reason)
    await recordEvent(ctx, set, { type: 'Warning', reason, message });
}

async function finalizeSet(ctx: ReconcileContext, set: NodeGroupSet): Promise<ReconcileResult> {
  if (!hasFinalizer(set, SET_FINALIZER)) return DONE;
  if (await deleteOrOrphanMembers(ctx, set))
    await setFinalizer(ctx.karmada, NODE_GROUP_SETS, set, { finalizer: SET_FINALIZER, present: false });
  else await writeSetStatus(ctx, set, waitingForMembers(ctx, set));
  return DONE;
}

async function reconcileSet(ctx: ReconcileContext, name: string): Promise<ReconcileResult> {
  const { fleet, karmada } = ctx;
  let set = fleet.sets.get(name);
  if (!set || !fleet.isOurs(set.spec.cluster)) return DONE;
  const host = fleet.clusters.get(set.spec.cluster);
  // To a central installation, a Pull host with no Cluster of its own looks like a host that has not joined yet.
  if (!host && (set.spec.template?.spec?.syncMode ?? 'Push') !== ctx.syncMode) return DONE;
  if (isTerminating(set)) return finalizeSet(ctx, set);
  // Once the host has left, no installation may be serving the set, so a finalizer would block its deletion.
  const present = ctx.hostCacheOf(set.spec.cluster) !== undefined && !isTerminating(host);
  set = await setFinalizer(karmada, NODE_GROUP_SETS, set, { finalizer: SET_FINALIZER, present });
  const { ready, requeueAfterMs } = await syncMembers(ctx, set);
  if (ready) await writeSetStatus(ctx, set, ready);
  return { requeueAfterMs };
}

/** The key is a NodeGroupSet's name. */
export function setReconciler(ctx: ReconcileContext): Reconciler {
  return {
    reconcile: (name) => reconcileSet(ctx, name),
    watch: (queue) => watchSets(ctx, queue),
    watchHost: (queue, cache) => watchNodesOfSets(ctx, queue, cache),
  };
}
