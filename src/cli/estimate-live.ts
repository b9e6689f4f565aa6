import { setMaxListeners } from 'node:events';
import { pino } from 'pino';
import { NODE_GROUP_SETS } from '../api/node-group-set.js';
import { NODE_GROUPS } from '../api/node-group.js';
import { followFleet } from '../estimator/live-world.js';
import { LiveFleet } from '../fleet/live-fleet.js';
import { Client } from '../kube/client.js';
import { hasCode } from '../kube/errors.js';
import { kubeconfigEndpoint, type KubeconfigChoice } from '../kube/kubeconfig.js';
import { CLUSTERS, pathOf } from '../kube/resources.js';
import { sleep } from '../util/waiting.js';
import type { Groups } from './estimate.js';

const PATIENCE_MS = 90_000;

/** Reads every group's host once, with the credentials that Karmada holds for it. */
export async function readLiveGroups(choice: KubeconfigChoice): Promise<Groups> {
  const karmada = new Client(await kubeconfigEndpoint(choice));
  // A watch would retry for ever where a command should say what is wrong.
  for (const of of [CLUSTERS, NODE_GROUPS, NODE_GROUP_SETS]) {
    await karmada.text({ path: pathOf(of), query: { limit: 1 } }).catch((cause: unknown) => {
      if (!hasCode(cause, 404)) throw cause;
      throw new Error(`this API server has no ${of.plural}: is it Karmada's, and is edgegroups installed?`, {
        cause,
      });
    });
  }
  const reading = new AbortController();
  setMaxListeners(0, reading.signal);
  const fleet = new LiveFleet(karmada, { log: pino({ level: 'silent' }), signal: reading.signal });
  const { clusterOf } = followFleet(fleet);
  fleet.start();
  const isLoading = (): boolean =>
    [fleet.karmadaSource, ...fleet.hosts().map((it) => it.source)].some((it) => it.isLoading());
  const deadline = performance.now() + PATIENCE_MS;
  while (isLoading() && performance.now() < deadline) await sleep(20);
  const places = new Map([...fleet.groups.values()].map(({ metadata: { name } }) => [name, clusterOf(name)]));
  reading.abort();
  karmada.close();
  return { groups: [...places.keys()], clusterOf: (group) => places.get(group) ?? 'unknown_cluster' };
}
