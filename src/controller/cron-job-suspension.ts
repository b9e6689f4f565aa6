// Suspends the CronJobs that a deleted group retained while none of its nodes is Ready. They would otherwise keep
// creating Jobs that can never run. They are resumed if a node returns, and Karmada rewrites them if the group does.
import { SUSPENDED_ANNOTATION } from '../api/labels.js';
import { groupsInLabels } from '../api/names.js';
import { ignoreNotFound, type Client } from '../kube/client.js';
import { CRON_JOBS } from '../kube/resources.js';
import { labelOf } from '../kube/selectors.js';
import type { KubeObject } from '../kube/types.js';
import { valueAt } from '../util/json-path.js';
import type { ReconcileContext } from './context.js';
import { DEBOUNCE_MS } from './handlers.js';
import { DONE, type Reconciler, type ReconcileResult } from './reconciler.js';

/** Resumes only a CronJob that this controller suspended. */
async function setSuspended(client: Client, cronJob: KubeObject, suspend: boolean): Promise<void> {
  const { annotations, resourceVersion } = cronJob.metadata;
  const needsPatch = suspend
    ? valueAt(cronJob, ['spec', 'suspend']) !== true
    : labelOf(annotations, SUSPENDED_ANNOTATION);
  if (!needsPatch) return;
  const metadata = { resourceVersion, annotations: { [SUSPENDED_ANNOTATION]: suspend ? 'true' : null } };
  await ignoreNotFound(client.patch(CRON_JOBS, cronJob.metadata, { metadata, spec: { suspend } }));
}

async function reconcileCronJobs(ctx: ReconcileContext, host: string): Promise<ReconcileResult> {
  const cache = ctx.hostCacheOf(host);
  if (cache?.syncState !== 'synced') return DONE;
  const { client } = cache.host;
  for (const { group, name: namespace } of [...cache.namespaces.values()]) {
    if (ctx.groupOn(host, group)) continue;
    const suspend = ![...cache.membership.labelledFor(group)].some((node) => cache.nodes.get(node)?.ready);
    for (const cronJob of await client.list(CRON_JOBS, { namespace, fromCache: true }))
      await setSuspended(client, cronJob, suspend);
  }
  return DONE;
}

/** The key is a host's name. */
export function cronJobSuspensionReconciler(ctx: ReconcileContext): Reconciler {
  return {
    reconcile: (host) => reconcileCronJobs(ctx, host),
    hostOf: (host) => host,
    watch(queue) {
      ctx.fleet.groups.onChange((previous, current) => {
        if (previous && !current) queue.addAfter(previous.spec.cluster, DEBOUNCE_MS);
      }, ctx.signal);
    },
    watchHost(queue, cache) {
      const { name: host } = cache.host;
      const isDeleted = (group: string): boolean => !ctx.groupOn(host, group);
      cache.on('node', (previous, current) => {
        if ([previous, current].some((it) => groupsInLabels(it?.labels).some(isDeleted)))
          queue.addAfter(host, DEBOUNCE_MS);
      });
      cache.on('syncState', () => queue.add(host));
    },
  };
}
