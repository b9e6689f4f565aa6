// Karmada retries what failed in an outage ever more slowly, up to 1,000 s apart, and nothing tells it that the outage
// is over. But it looks at an object at once when that changes. So this makes changes that have no other effect.
import { RETRIED_ANNOTATION } from '../api/labels.js';
import { ignoreNotFound } from '../kube/client.js';
import { conditionOf } from '../kube/conditions.js';
import { hasCode } from '../kube/errors.js';
import { bindingNameOf, type Binding } from '../kube/karmada/bindings.js';
import { workNamespaceOf, WORKS, type Work } from '../kube/karmada/works.js';
import { HOOKED_KINDS, workloadKindOf } from '../kube/kinds.js';
import { isTerminating } from '../kube/objects.js';
import { JOBS, keyOf, type Resource } from '../kube/resources.js';
import { labelOf } from '../kube/selectors.js';
import type { Condition, KubeObject } from '../kube/types.js';
import { sleep } from '../util/waiting.js';
import { EVENTS } from './events.js';
import type { Term } from './term.js';

const HOOKED = HOOKED_KINDS.map(({ resource }) => resource);
const WORKLOADS = HOOKED.filter(workloadKindOf);
const POLICY_LABELS = ['', 'cluster'].map((it) => `${it}propagationpolicy.karmada.io/permanent-id`);
const INTERVAL_MS = 3000;
const TEMPLATE_ATTEMPTS = 5;
// Karmada's watch of a group can take a minute to come back. Until then its writes may be based on an old version.
const RECOVERY_MS = 60_000;
// Karmada holds a Cluster Ready for the first 30 to 40 s of an outage.
const DETECTION_MS = 60_000;

type Template = KubeObject & { status?: { observedGeneration?: number; conditions?: Condition[] } };

/** What is left to retry in one group. Times are as Date.now(). */
export interface Recovery {
  /** Works that have changed since then may never have been sent. Infinity after the first pass. */
  changedSince: number;
  until: number;
}

/** Starts to retry a group's failed Works and, after an outage that was noticed at the given time, its changed ones. */
export function recoverGroup(term: Term, group: string, noticedAt = Infinity): void {
  const changedSince = Math.min(
    noticedAt - DETECTION_MS,
    term.recoveries.get(group)?.changedSince ?? Infinity,
  );
  term.recoveries.set(group, { changedSince, until: Date.now() + RECOVERY_MS });
  // Karmada's own cache must first show that the Cluster is Ready.
  term.queues.works.addAfter(group, 500);
}

export function recoverTemplates(term: Term, noticedAt: number): void {
  term.hooksDownSince = Math.min(noticedAt - DETECTION_MS, term.hooksDownSince ?? Infinity);
  term.queues.templates.addAfter('outage', 1000);
}

function hasFailed(work: Work): boolean {
  return (
    isTerminating(work) || (conditionOf(work, 'Applied')?.status !== 'True' && !work.spec.suspendDispatching)
  );
}

/** A Work's status does not say which of its generations was applied. */
function hasChangedSince({ metadata }: Work, time: number): boolean {
  return metadata.managedFields?.some((it) => !it.subresource && Date.parse(it.time ?? '') >= time) ?? false;
}

/** Only a change of its spec makes Karmada look at a Work. For this field, absent and false mean the same. */
async function retryWork({ karmada }: Term, { metadata, spec }: Work): Promise<void> {
  if (spec.suspendDispatching) return;
  const change = spec.suspendDispatching === undefined ? { op: 'add', value: false } : { op: 'remove' };
  const path = '/spec/suspendDispatching';
  const patch = [
    { op: 'test', path: '/metadata/generation', value: metadata.generation },
    { ...change, path },
  ];
  await karmada.patch(WORKS, metadata, patch).catch((error: unknown) => {
    // Gone or changed meanwhile, which does as well.
    if (!hasCode(error, 404, 422)) throw error;
  });
}

export async function retryWorks(term: Term, group: string): Promise<void> {
  const recovery = term.recoveries.get(group);
  // A Cluster that is not Ready starts a new recovery when it is.
  if (!recovery || conditionOf(term.fleet.clusters.get(group), 'Ready')?.status !== 'True') return;
  const { changedSince, until } = recovery;
  const works = await term.karmada.list(WORKS, { namespace: workNamespaceOf(group), fromCache: true });
  const due = works.filter((work) => hasFailed(work) || hasChangedSince(work, changedSince));
  for (const work of due) await retryWork(term, work);
  if (term.recoveries.get(group) !== recovery) return;
  if (due.length === 0 || Date.now() > until) {
    term.recoveries.delete(group);
    return;
  }
  term.recoveries.set(group, { changedSince: Infinity, until });
  term.queues.works.addAfter(group, INTERVAL_MS);
}

/** Through the status subresource, which changes no generation and needs no right to the spec. */
function retryTemplate(
  { karmada }: Term,
  of: Resource,
  address: { namespace?: string | undefined; name: string },
): Promise<KubeObject | undefined> {
  const patch = { metadata: { annotations: { [RETRIED_ANNOTATION]: new Date().toISOString() } } };
  return ignoreNotFound(
    karmada.patch(of, { namespace: address.namespace, name: address.name, subresource: 'status' }, patch),
  );
}

/** `<kind> <namespace>/<name>` of each template for which Karmada has reported a failed call to our hooks. */
async function reportedFailures({ karmada }: Term, since: number): Promise<Set<string>> {
  const titles = new Set<string>();
  await karmada.forEach(
    EVENTS,
    { fieldSelector: 'type=Warning' },
    ({ message, lastTimestamp, involvedObject }) => {
      if (Date.parse(lastTimestamp) < since || !message.includes('interpreter.edgegroups.dev')) return;
      // An Event about a Work names the object only in its message.
      const [, kind = involvedObject.kind, key = keyOf(involvedObject)] =
        /object\((\w+)\/([^)]+)\)/.exec(message) ?? [];
      titles.add(`${kind ?? ''} ${key}`);
    },
  );
  return titles;
}

/** A Job's status has no observedGeneration. */
function isBehind({ kind, metadata, status }: Template): boolean {
  if (kind === JOBS.kind) return conditionOf({ status }, 'GroupsReady') === undefined;
  return WORKLOADS.some((it) => it.kind === kind) && status?.observedGeneration !== metadata.generation;
}

async function stalledTemplates(term: Term, since: number): Promise<[Resource, KubeObject['metadata']][]> {
  const failures = await reportedFailures(term, since);
  const stalled: [Resource, KubeObject['metadata']][] = [];
  for (const of of HOOKED) {
    await term.karmada.forEach(of, {}, (template) => {
      const { metadata } = template;
      const isBound = POLICY_LABELS.some((key) => labelOf(metadata.labels, key) !== undefined);
      const isRetried =
        Date.parse(labelOf(metadata.annotations, RETRIED_ANNOTATION) ?? '') > since + DETECTION_MS;
      if (!isRetried && ((isBound && isBehind(template)) || failures.has(`${of.kind} ${keyOf(metadata)}`)))
        stalled.push([of, metadata]);
    });
  }
  return stalled;
}

/** Karmada may not reach the hooks yet. A binding that names the template's new version shows that it has. */
async function retryStalledTemplates(term: Term, since: number): Promise<void> {
  let stalled = await stalledTemplates(term, since);
  for (let attempt = 1; stalled.length > 0 && attempt <= TEMPLATE_ATTEMPTS; attempt++) {
    const retried: typeof stalled = [];
    for (const [of, address] of stalled) {
      const template = await retryTemplate(term, of, address);
      if (template && WORKLOADS.includes(of)) retried.push([of, template.metadata]);
    }
    if (!(await sleep(INTERVAL_MS * attempt, term.signal))) return;
    stalled = retried.filter(([{ kind }, metadata]) => {
      const seen = term.bindings.get(bindingNameOf({ ...metadata, kind }))?.spec.resource.resourceVersion;
      return Number(seen ?? 0) < Number(metadata.resourceVersion);
    });
  }
}

const isUnscheduled = (binding: Binding): boolean =>
  Boolean(binding.spec.replicas) && conditionOf(binding, 'Scheduled')?.status === 'False';

/** The key is `outage`, or `room` when room has been freed that the scheduler may be waiting for. */
export async function retryTemplates(term: Term, key: string): Promise<void> {
  if (key === 'room') {
    for (const { spec } of term.bindings.values().filter(isUnscheduled)) {
      const of = WORKLOADS.find(
        ({ apiVersion, kind }) => apiVersion === spec.resource.apiVersion && kind === spec.resource.kind,
      );
      if (of) await retryTemplate(term, of, spec.resource);
    }
    return;
  }
  const since = term.hooksDownSince;
  if (since === undefined) return;
  await retryStalledTemplates(term, since);
  if (term.hooksDownSince === since) term.hooksDownSince = undefined;
}
