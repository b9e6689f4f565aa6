// A deleted group retains its CronJobs. Without a Ready node, each would go on making Jobs that can never run.
import { SUSPENDED_ANNOTATION } from '../api/labels.js';
import { ignoreNotFound } from '../kube/client.js';
import { CRON_JOBS } from '../kube/resources.js';
import { labelOf } from '../kube/selectors.js';
import { valueAt } from '../util/json-path.js';
import type { Term } from './term.js';

/** Suspends them, and resumes them if a node returns. If the group returns, Karmada writes them anew. */
export async function reconcileClosedGroups(term: Term, host: string): Promise<void> {
  const view = term.viewOf(host);
  if (view?.reach !== 'current') return;
  const { client } = view.host;
  for (const { group, name: namespace } of [...view.namespaces.values()]) {
    if (term.groupOn(host, group)) continue;
    const suspend = ![...view.membership.labelledFor(group)].some((node) => view.nodes.get(node)?.ready);
    for (const cronJob of await client.list(CRON_JOBS, { namespace, fromCache: true })) {
      const { annotations, resourceVersion } = cronJob.metadata;
      const isDue = suspend
        ? valueAt(cronJob, ['spec', 'suspend']) !== true
        : labelOf(annotations, SUSPENDED_ANNOTATION);
      if (!isDue) continue;
      const metadata = { resourceVersion, annotations: { [SUSPENDED_ANNOTATION]: suspend ? 'true' : null } };
      await ignoreNotFound(client.patch(CRON_JOBS, cronJob.metadata, { metadata, spec: { suspend } }));
    }
  }
}
