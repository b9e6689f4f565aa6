// Which changes concern retained copies, leftovers and Karmada's retries.
import { groupsInLabels } from '../api/names.js';
import { conditionOf } from '../kube/conditions.js';
import { Informer } from '../kube/informer.js';
import { targetsOf, type Binding } from '../kube/karmada/bindings.js';
import { workNamespaceOf, WORKS } from '../kube/karmada/works.js';
import { isTerminating } from '../kube/objects.js';
import { keyOf } from '../kube/resources.js';
import type { Cluster } from '../kube/types.js';
import { CLEANUP_DELAY_MS, idOf } from './binding-cleanup.js';
import type { HostView } from './host-view.js';
import { HOST_WORK_DELAY_MS } from './host-works.js';
import { recoverGroup, recoverTemplates } from './retries.js';
import type { Term } from './term.js';

// Lets the changes of a burst gather, and keeps this controller and the scheduler from writing in a tight loop.
const GATHER_MS = 1000;
// Karmada refreshes a Cluster's free room every 10 s.
const SUMMARY_MS = 12_000;

function queueRetained(
  { retainedCopies, queues }: Term,
  keys: Iterable<string> = retainedCopies.keys(),
): void {
  for (const key of keys) if (retainedCopies.get(key).size > 0) queues.retained.addAfter(key, GATHER_MS);
}

function hasLostGroup(term: Term, previous: Binding, current: Binding): boolean {
  if (previous.metadata.generation === current.metadata.generation) return false;
  const targets = targetsOf(current);
  return [...targetsOf(previous)].some((name) => {
    const cluster = term.fleet.clusters.get(name);
    return (
      !targets.has(name) && cluster && !isTerminating(cluster) && term.serves(term.fleet.groups.get(name))
    );
  });
}

function onBinding(term: Term, previous: Binding | undefined, current: Binding | undefined): void {
  if (current) {
    // A dependency's fate follows from the bindings that require it, which are in its namespace.
    const prefix = keyOf({ namespace: current.metadata.namespace, name: '' });
    queueRetained(
      term,
      [...term.retainedCopies.keys()].filter((key) => key.startsWith(prefix)),
    );
  }
  // A real deletion passes through Karmada's finalizer. A binding that only vanishes was lost with Karmada's storage.
  const isDeleted = isTerminating(previous) && current?.metadata.uid !== previous?.metadata.uid;
  if (!previous || !(isDeleted || (current && hasLostGroup(term, previous, current)))) return;
  term.changedBindings.set(idOf(previous), previous);
  term.queues.binding.addAfter(idOf(previous), CLEANUP_DELAY_MS);
}

function onCluster(
  term: Term,
  previous: Cluster | undefined,
  current: Cluster | undefined,
  name: string,
): void {
  if (!current) {
    term.scannedGroups.delete(name);
    term.recoveries.delete(name);
  }
  const [before, after] = [previous, current].map((it) => conditionOf(it, 'Ready'));
  if (!term.serves(term.fleet.groups.get(name))) return;
  if (before?.status !== after?.status || previous?.metadata.generation !== current?.metadata.generation)
    queueRetained(term);
  if (!before || before.status === 'True' || after?.status !== 'True') return;
  recoverGroup(term, name, Date.parse(before.lastTransitionTime));
  if (term.syncMode === 'Push') recoverTemplates(term, Date.parse(before.lastTransitionTime));
}

export function followRetentionOn(term: Term, view: HostView, signal: AbortSignal): void {
  const { queues } = term;
  const { name: host, health } = view.host;
  const isClosed = (group: string): boolean => !term.groupOn(host, group);
  view.on('node', (previous, current) => {
    if ([previous, current].some((it) => groupsInLabels(it?.labels).some(isClosed)))
      queues.closed.addAfter(host, GATHER_MS);
  });
  view.namespaces.onChange((previous, current) => {
    if (!previous || current) return;
    if (isClosed(previous.group)) queues.templates.addAfter('room', SUMMARY_MS);
    // If it was deleted on the host, Karmada has been failing to put its objects back for as long as that took.
    else if (term.serves(term.groupOn(host, previous.group))) recoverGroup(term, previous.group);
  }, signal);

  let downAt = Date.now();
  const onHealth = (): void => {
    if (health.failure !== undefined) downAt = Date.now();
    else
      for (const group of term.groupsOfHost(host))
        if (term.serves(group)) recoverGroup(term, group.metadata.name, downAt);
  };
  health.on('change', onHealth);
  signal.addEventListener('abort', () => health.off('change', onHealth));

  new Informer(term.fleet.karmadaSource, WORKS, {
    namespace: workNamespaceOf(host),
    transform: (work) => (isTerminating(work) ? work.metadata.name : undefined),
    signal,
  }).onChange((_previous, name) => name && queues.hostWork.addAfter(`${host}/${name}`, HOST_WORK_DELAY_MS));
}

/** `outageAt` is when the last replica was known to run, if none has since. */
export function startRetentionTriggers(term: Term, outageAt: number | undefined): void {
  const { fleet, signal } = term;
  term.bindings.onChange((previous, current) => onBinding(term, previous, current));
  fleet.clusters.onChange((previous, current, name) => onCluster(term, previous, current, name), signal);
  fleet.groups.onChange((previous, current, name) => {
    if (!previous || current) return;
    term.scannedGroups.delete(name);
    term.queues.closed.addAfter(previous.spec.cluster, GATHER_MS);
  }, signal);
  if (outageAt === undefined) return;
  if (term.syncMode === 'Push') recoverTemplates(term, outageAt);
  for (const group of fleet.groups.values())
    if (term.serves(group)) recoverGroup(term, group.metadata.name, outageAt);
}
