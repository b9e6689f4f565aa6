import { HostIndex, WHOLE_HOST } from '../capacity/index/host-index.js';
import { summarize, type SummaryOf } from '../capacity/index/summary.js';
import type { Fleet } from '../fleet/fleet.js';
import type { ClusterSource } from './server.js';

// Four watches of 30 s that have all failed. What was known before then is no longer worth more than -1.
const STALE_MS = 120_000;

/** Keeps an index of each host that is served. */
export function followFleet(fleet: Fleet): { clusterOf: ClusterSource['clusterOf']; summaryOf: SummaryOf } {
  const indexOf = fleet.perHost(({ source, signal }) => new HostIndex(source, signal));
  return {
    clusterOf(cluster) {
      if (!fleet.groups.synced) return 'not_synced';
      const spec = fleet.groups.get(cluster)?.spec;
      const host = spec?.syncMode === 'Pull' ? undefined : indexOf(spec?.cluster ?? cluster);
      if (!host) return 'unknown_cluster';
      const ageMs = host.ageMs();
      if (ageMs > STALE_MS) return host.synced ? 'stale' : 'not_synced';
      return { host, group: spec ? cluster : WHOLE_HOST, tolerations: spec?.tolerations };
    },
    summaryOf(hostName, group) {
      const host = indexOf(hostName);
      return host?.synced ? summarize(host, group) : undefined;
    },
  };
}
