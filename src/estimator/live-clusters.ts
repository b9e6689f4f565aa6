import type { ClusterLookup } from '../capacity/cluster-source.js';
import { HostIndex, WHOLE_HOST } from '../capacity/index/host-index.js';
import { summarize, type SummaryOf } from '../capacity/index/summary.js';
import type { Fleet } from '../fleet/fleet.js';
import type { Toleration } from '../kube/types.js';

// Four failed watches of 30 s each. After that, Karmada's own summary is a better guess than the index.
const STALE_MS = 120_000;

function targetIn(host: HostIndex, group: string, tolerations?: Toleration[]): ReturnType<ClusterLookup> {
  if (host.ageMs() > STALE_MS) return host.synced ? 'stale' : 'not_synced';
  return { host, group, tolerations };
}

/** Keeps an index of each host that is served. */
export function indexFleet(fleet: Fleet): { clusterOf: ClusterLookup; summaryOf: SummaryOf } {
  const indexOf = fleet.perHost(({ source, signal }) => new HostIndex(source, signal));
  return {
    clusterOf(name) {
      if (!fleet.groups.synced) return 'not_synced';
      const spec = fleet.groups.get(name)?.spec;
      const host = spec?.syncMode === 'Pull' ? undefined : indexOf(spec?.cluster ?? name);
      return host ? targetIn(host, spec ? name : WHOLE_HOST, spec?.tolerations) : 'unknown_cluster';
    },
    summaryOf(hostName, group) {
      const host = indexOf(hostName);
      return host?.synced ? summarize(host, group) : undefined;
    },
  };
}
