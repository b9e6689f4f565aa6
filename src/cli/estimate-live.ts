import { setMaxListeners } from 'node:events';
import { pino } from 'pino';
import { NODE_GROUP_SETS } from '../api/node-group-set.js';
import { NODE_GROUPS } from '../api/node-group.js';
import type { GroupSource } from '../capacity/cluster-source.js';
import { indexFleet } from '../estimator/live-clusters.js';
import { LiveFleet } from '../fleet/live-fleet.js';
import { Client } from '../kube/client.js';
import { hasCode } from '../kube/errors.js';
import { kubeconfigEndpoint, type KubeconfigChoice } from '../kube/kubeconfig.js';
import { CLUSTERS, pathOf } from '../kube/resources.js';
import { sleep } from '../util/waiting.js';

const TIMEOUT_MS = 90_000;

/** Reads every group's host once, with the credentials that Karmada holds for it. */
export async function readLiveGroups(choice: KubeconfigChoice): Promise<GroupSource> {
  const karmada = new Client(await kubeconfigEndpoint(choice));
  // A watch would retry forever, so check first, and tell the user what is wrong.
  for (const resource of [CLUSTERS, NODE_GROUPS, NODE_GROUP_SETS]) {
    await karmada.text({ path: pathOf(resource), query: { limit: 1 } }).catch((cause: unknown) => {
      if (!hasCode(cause, 404)) throw cause;
      throw new Error(
        `this API server has no ${resource.plural}: is it Karmada's, and is edgegroups installed?`,
        {
          cause,
        },
      );
    });
  }
  const watches = new AbortController();
  setMaxListeners(0, watches.signal);
  const fleet = new LiveFleet(karmada, { log: pino({ level: 'silent' }), signal: watches.signal });
  const { clusterOf } = indexFleet(fleet);
  fleet.start();
  const isLoading = (): boolean =>
    [fleet.karmadaSource, ...fleet.hosts().map((it) => it.source)].some((it) => it.isLoading());
  const deadline = performance.now() + TIMEOUT_MS;
  while (isLoading() && performance.now() < deadline) await sleep(20);
  const clusters = new Map(
    [...fleet.groups.values()].map(({ metadata: { name } }) => [name, clusterOf(name)]),
  );
  watches.abort();
  karmada.close();
  return { groups: [...clusters.keys()], clusterOf: (group) => clusters.get(group) ?? 'unknown_cluster' };
}
