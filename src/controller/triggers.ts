// Which change puts which keys in the queues. Each listener is first told of all that exists.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { GROUP_FINALIZER, GROUP_LABEL, SET_LABEL } from '../api/labels.js';
import { groupsInLabels } from '../api/names.js';
import type { NodeGroupSet } from '../api/node-group-set.js';
import type { NodeGroup } from '../api/node-group.js';
import { parentsOf, valuesAmong } from '../groups/set-members.js';
import { conditionOf } from '../kube/conditions.js';
import { hasFinalizer, isTerminating } from '../kube/objects.js';
import { labelOf } from '../kube/selectors.js';
import type { Cluster, KubeObject } from '../kube/types.js';
import { hasHardOverride } from '../overrides/resolve.js';
import { sleep } from '../util/waiting.js';
import { isRoomDue } from './group-status.js';
import type { HostView } from './host-view.js';
import { mislabelledNodes } from './node-labels.js';
import { FIRST_LOOK_MS } from './receipts.js';
import { followRetentionOn } from './retention-triggers.js';
import type { Term } from './term.js';

const POLL_MS = 1000;
// Looking at every group's room takes longer in a large fleet, so it is done less often there.
const POLL_MS_PER_GROUP = 10;
// A set's pass covers all its groups, so their changes are gathered first.
const SET_DELAY_MS = 300;
const SET_DELAY_MS_PER_GROUP = 2;

function differ<T>(previous: T | undefined, current: T | undefined, part: (it: T) => unknown): boolean {
  return !isDeepStrictEqual(previous && part(previous), current && part(current));
}

/** An object's metadata and spec: all that is not status or bookkeeping. */
function intentOf({ metadata: { resourceVersion, ...metadata }, spec }: NodeGroup | Cluster): unknown {
  return { metadata, spec };
}

function queueSetSoon({ fleet, queues }: Term, name: string): void {
  queues.set.addAfter(name, SET_DELAY_MS + fleet.groups.size * SET_DELAY_MS_PER_GROUP);
}

function setsOf({ fleet }: Term, host: string): NodeGroupSet[] {
  return [...fleet.sets.values()].filter(({ spec }) => spec.cluster === host);
}

function queueAllOf(term: Term, host: string): void {
  for (const { metadata } of term.groupsOfHost(host)) term.queues.group.add(metadata.name);
  for (const { metadata } of setsOf(term, host)) term.queues.set.add(metadata.name);
}

function queueLabels({ queues }: Term, view: HostView, group: string): void {
  for (const node of mislabelledNodes(view, group)) queues.node.add(`${view.host.name}/${node}`);
}

/** The groups whose overrides can depend on this one. Those that have its policies may have no nodes. */
function queueDependents(term: Term, { membership }: HostView, name: string, isHard: boolean): void {
  const { group: queue } = term.queues;
  for (const descendant of membership.descendantsOf(name)) queue.add(descendant);
  if (!isHard) return;
  for (const node of membership.nodesOf(name))
    for (const other of membership.groupsOf(node)) queue.add(other);
  for (const { metadata } of term.policiesFrom(name)) queue.add(labelOf(metadata.labels, GROUP_LABEL) ?? '');
}

function onGroup(
  term: Term,
  previous: NodeGroup | undefined,
  current: NodeGroup | undefined,
  name: string,
): void {
  const { queues } = term;
  queues.group.add(name);
  if (!differ(previous, current, intentOf)) return;
  for (const { spec } of [previous, current].filter((it) => it !== undefined)) {
    const view = term.viewOf(spec.cluster);
    if (view) {
      queueLabels(term, view, name);
      queueDependents(term, view, name, hasHardOverride(previous) || hasHardOverride(current));
    }
    if (!differ(previous, current, (it) => [it.spec.cluster, hasFinalizer(it, GROUP_FINALIZER)])) continue;
    queues.host.add(spec.cluster);
    queues.service.add(name);
    queues.service.add(spec.cluster);
  }
  queueSetsStuckOn(term, current ? 'WithinUnresolved' : 'NameClash');
}

function onStoredGroup(term: Term, previous: NodeGroup | undefined, current: NodeGroup | undefined): void {
  if (!differ(previous, current, (it) => [intentOf(it), conditionOf(it, 'Ready')?.status])) return;
  for (const group of [previous, current]) {
    const set = labelOf(group?.metadata.labels, SET_LABEL);
    if (set !== undefined) queueSetSoon(term, set);
  }
}

function queueSetsStuckOn(term: Term, reason: string): void {
  for (const set of term.fleet.sets.values())
    if (conditionOf(set, 'Ready')?.reason === reason) queueSetSoon(term, set.metadata.name);
}

function onCluster(
  term: Term,
  previous: Cluster | undefined,
  current: Cluster | undefined,
  name: string,
): void {
  const isNews = differ(previous, current, intentOf);
  if (isNews || differ(previous, current, (it) => it.status)) term.queues.group.add(name);
  if (!isNews) return;
  term.queues.host.add(name);
  term.queues.service.add(name);
  queueAllOf(term, name);
  for (const { metadata } of term.groupsOfHost(name)) term.queues.service.add(metadata.name);
  if (!current) queueSetsStuckOn(term, 'NameClash');
}

function followHost(term: Term, view: HostView): void {
  const { queues } = term;
  const { name: host } = view.host;
  const onNode = (name: string): void => {
    queues.node.add(`${host}/${name}`);
    // A node's other groups too: which hard overrides cover them may have changed.
    for (const group of view.membership.groupsOf(name)) queues.group.add(group);
  };
  view.on('move', (node, group) => {
    queues.group.add(group);
    onNode(node);
    for (const set of setsOf(term, host))
      if (parentsOf(set).includes(group)) queueSetSoon(term, set.metadata.name);
  });
  view.on('node', (previous, current, name) => {
    onNode(name);
    // A group that this node has left may be waiting for its label to go.
    for (const group of groupsInLabels(previous?.labels)) queues.group.add(group);
    for (const set of setsOf(term, host))
      if (differ(previous, current, (node) => valuesAmong(set, [node])))
        queueSetSoon(term, set.metadata.name);
  });
  const signal = AbortSignal.any([term.signal, view.host.signal]);
  signal.addEventListener('abort', () => view.removeAllListeners());
  followRetentionOn(term, view, signal);
  void followReach(term, view, signal);
}

/** What was put off while a host could not be read is taken up when it can. */
async function followReach(term: Term, view: HostView, signal: AbortSignal): Promise<void> {
  let last: string | undefined;
  do {
    // A spell of doubt may lie wholly between two looks, so a failure counts as a change too.
    const now = `${view.reach} ${view.reach === 'current' ? view.failures : ''}`;
    if (now !== last) {
      queueAllOf(term, view.host.name);
      term.queues.scan.add(view.host.name);
      term.queues.closed.add(view.host.name);
      for (const { metadata } of term.groupsOfHost(view.host.name)) queueLabels(term, view, metadata.name);
    }
    last = now;
  } while (await sleep(view.reach === 'unsure' ? POLL_MS / 20 : POLL_MS, signal));
}

/** Pod events are far too many to follow one by one. */
async function followRoom(term: Term): Promise<void> {
  const { groups } = term.fleet;
  while (await sleep(POLL_MS + groups.size * POLL_MS_PER_GROUP, term.signal)) {
    for (const group of [...groups.values()]) {
      if (term.serves(group) && !isTerminating(group) && isRoomDue(term, group))
        term.queues.group.add(group.metadata.name);
      await nextTurn();
    }
  }
}

export function startTriggers(term: Term): void {
  const { fleet, queues, settings, signal } = term;
  const queueOwner = (object: KubeObject | undefined): void => {
    const group = labelOf(object?.metadata.labels, GROUP_LABEL);
    if (group !== undefined) queues.group.add(group);
  };
  fleet.groups.onChange((previous, current, name) => onGroup(term, previous, current, name), signal);
  fleet.storedGroups.onChange((previous, current) => onStoredGroup(term, previous, current), signal);
  fleet.clusters.onChange((previous, current, name) => onCluster(term, previous, current, name), signal);
  fleet.sets.onChange((previous, current, name) => {
    if (differ(previous, current, (it) => it.metadata.generation)) queues.set.add(name);
    else queueSetSoon(term, name);
    for (const set of [previous, current]) if (set) queues.host.add(set.spec.cluster);
  }, signal);
  term.policies.onChange((previous, current) => queueOwner(current ?? previous));
  term.receipts.onChange((_previous, current) => {
    if (current) queues.receipt.addAfter(current.lease.name, FIRST_LOOK_MS);
  });
  term.services.onChange((previous, current) => {
    const [name, prefix] = [(current ?? previous)?.metadata.name, `${settings.estimatorServicePrefix}-`];
    if (!name?.startsWith(prefix)) return;
    const cluster = name.slice(prefix.length);
    queues.service.add(cluster);
    queues.group.add(cluster);
    queueAllOf(term, cluster);
  });
  term.onSecret = (secret) => {
    queueOwner(secret);
    if (labelOf(secret.metadata.labels, GROUP_LABEL) !== undefined) return;
    for (const { metadata, spec } of fleet.clusters.values())
      if ([spec.secretRef?.name, spec.impersonatorSecretRef?.name].includes(secret.metadata.name))
        queueAllOf(term, metadata.name);
  };
  settings.ca.onChange(() => {
    for (const { metadata } of fleet.groups.values()) queues.group.add(metadata.name);
  }, signal);
  fleet.perHost(({ name }) => {
    const view = term.viewOf(name);
    if (view) followHost(term, view);
  }, signal);
  void followRoom(term);
}
