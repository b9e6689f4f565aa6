// Makes Karmada retry templates after an outage of our hooks, and when capacity has been freed.
import { RETRIED_ANNOTATION } from '../../api/labels.js';
import { ignoreNotFound } from '../../kube/client.js';
import { conditionOf } from '../../kube/conditions.js';
import { bindingNameOf, type Binding } from '../../kube/karmada/bindings.js';
import { HOOKED_KINDS, workloadKindOf } from '../../kube/kinds.js';
import { JOBS, keyOf, type Resource } from '../../kube/resources.js';
import { labelOf } from '../../kube/selectors.js';
import type { Condition, KubeObject } from '../../kube/types.js';
import { sleep } from '../../util/waiting.js';
import type { ReconcileContext } from '../context.js';
import { EVENTS } from '../events.js';
import { DONE, type Reconciler } from '../reconciler.js';
import { onGroupReadyAgain, OUTAGE_DETECTION_MS } from './outages.js';

const HOOKED_RESOURCES = HOOKED_KINDS.map(({ resource }) => resource);
const WORKLOAD_RESOURCES = HOOKED_RESOURCES.filter(workloadKindOf);
const POLICY_LABELS = ['', 'cluster'].map((it) => `${it}propagationpolicy.karmada.io/permanent-id`);
const START_DELAY_MS = 1000;
const INTERVAL_MS = 3000;
const MAX_ATTEMPTS = 5;
// Karmada refreshes a Cluster's free capacity every 10 s.
const SUMMARY_REFRESH_MS = 12_000;

type Template = KubeObject & { status?: { observedGeneration?: number; conditions?: Condition[] } };

/** Writes through the status subresource, which keeps the generation and needs no permission to change the spec. */
function retryTemplate(
  { karmada }: ReconcileContext,
  resource: Resource,
  address: { namespace?: string | undefined; name: string },
): Promise<KubeObject | undefined> {
  const patch = { metadata: { annotations: { [RETRIED_ANNOTATION]: new Date().toISOString() } } };
  return ignoreNotFound(
    karmada.patch(
      resource,
      { namespace: address.namespace, name: address.name, subresource: 'status' },
      patch,
    ),
  );
}

/** `<kind> <namespace>/<name>` of each template for which Karmada has reported a failed call to our hooks. */
async function reportedFailures({ karmada }: ReconcileContext, since: number): Promise<Set<string>> {
  const failures = new Set<string>();
  await karmada.forEach(
    EVENTS,
    { fieldSelector: 'type=Warning' },
    ({ message, lastTimestamp, involvedObject }) => {
      if (Date.parse(lastTimestamp) < since || !message.includes('interpreter.edgegroups.dev')) return;
      // An Event about a Work names the object only in its message.
      const [, kind = involvedObject.kind, key = keyOf(involvedObject)] =
        /object\((\w+)\/([^)]+)\)/.exec(message) ?? [];
      failures.add(`${kind ?? ''} ${key}`);
    },
  );
  return failures;
}

/** A Job's status has no observedGeneration. */
function hasStaleStatus({ kind, metadata, status }: Template): boolean {
  if (kind === JOBS.kind) return conditionOf({ status }, 'GroupsReady') === undefined;
  return (
    WORKLOAD_RESOURCES.some((it) => it.kind === kind) && status?.observedGeneration !== metadata.generation
  );
}

async function stalledTemplates(
  ctx: ReconcileContext,
  since: number,
): Promise<[Resource, KubeObject['metadata']][]> {
  const failures = await reportedFailures(ctx, since);
  const stalled: [Resource, KubeObject['metadata']][] = [];
  for (const resource of HOOKED_RESOURCES) {
    await ctx.karmada.forEach(resource, {}, (template) => {
      const { metadata } = template;
      const isBound = POLICY_LABELS.some((key) => labelOf(metadata.labels, key) !== undefined);
      const isRetried =
        Date.parse(labelOf(metadata.annotations, RETRIED_ANNOTATION) ?? '') > since + OUTAGE_DETECTION_MS;
      if (
        !isRetried &&
        ((isBound && hasStaleStatus(template)) || failures.has(`${resource.kind} ${keyOf(metadata)}`))
      )
        stalled.push([resource, metadata]);
    });
  }
  return stalled;
}

/** Karmada may not reach the hooks yet. A retry has worked once the binding names the template's new version. */
async function retryStalledTemplates(ctx: ReconcileContext, since: number): Promise<void> {
  let stalled = await stalledTemplates(ctx, since);
  for (let attempt = 1; stalled.length > 0 && attempt <= MAX_ATTEMPTS; attempt++) {
    const retried: typeof stalled = [];
    for (const [resource, address] of stalled) {
      const template = await retryTemplate(ctx, resource, address);
      if (template && WORKLOAD_RESOURCES.includes(resource)) retried.push([resource, template.metadata]);
    }
    if (!(await sleep(INTERVAL_MS * attempt, ctx.signal))) return;
    stalled = retried.filter(([{ kind }, metadata]) => {
      const seen = ctx.bindings.get(bindingNameOf({ ...metadata, kind }))?.spec.resource.resourceVersion;
      return Number(seen ?? 0) < Number(metadata.resourceVersion);
    });
  }
}

const isUnscheduled = (binding: Binding): boolean =>
  Boolean(binding.spec.replicas) && conditionOf(binding, 'Scheduled')?.status === 'False';

async function retryUnscheduledTemplates(ctx: ReconcileContext): Promise<void> {
  for (const { spec } of ctx.bindings.values().filter(isUnscheduled)) {
    const resource = WORKLOAD_RESOURCES.find(
      ({ apiVersion, kind }) => apiVersion === spec.resource.apiVersion && kind === spec.resource.kind,
    );
    if (resource) await retryTemplate(ctx, resource, spec.resource);
  }
}

/** The key is `outage`, or `room` when capacity has been freed that the scheduler may be waiting for. */
export function templateRetryReconciler(ctx: ReconcileContext, outageAt: number | undefined): Reconciler {
  /** From Date.now(). Set until the templates have been retried. */
  let hooksDownSince: number | undefined;
  return {
    async reconcile(key) {
      const since = hooksDownSince;
      if (key === 'room') await retryUnscheduledTemplates(ctx);
      else if (since !== undefined) {
        await retryStalledTemplates(ctx, since);
        if (hooksDownSince === since) hooksDownSince = undefined;
      }
      return DONE;
    },
    watch(queue) {
      // An installation inside a host registers no hooks.
      if (ctx.syncMode === 'Pull') return;
      const startRecovery = (noticedAt: number): void => {
        hooksDownSince = Math.min(noticedAt - OUTAGE_DETECTION_MS, hooksDownSince ?? Infinity);
        queue.addAfter('outage', START_DELAY_MS);
      };
      onGroupReadyAgain(ctx, (_group, noticedAt) => startRecovery(noticedAt));
      if (outageAt !== undefined) startRecovery(outageAt);
    },
    watchHost(queue, cache, signal) {
      cache.namespaces.onChange((previous, current) => {
        // Removing a deleted group's namespace frees the capacity that its pods used.
        if (previous && !current && !ctx.groupOn(cache.host.name, previous.group))
          queue.addAfter('room', SUMMARY_REFRESH_MS);
      }, signal);
    },
  };
}
