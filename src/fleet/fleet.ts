import type { NodeGroupSet } from '../api/node-group-set.js';
import type { NodeGroup } from '../api/node-group.js';
import type { Client } from '../kube/client.js';
import type { HealthProbe } from '../kube/health-probe.js';
import type { Informer } from '../kube/informer.js';
import type { Source } from '../kube/source.js';
import type { Store } from '../kube/store.js';
import type { Cluster } from '../kube/types.js';

/** A physical cluster that this process serves. */
export interface Host {
  name: string;
  /** Calls the host with this service's own credentials, and follows their rotation. */
  client: Client;
  source: Source;
  health: HealthProbe;
  /** Aborts when this process stops serving the host. */
  signal: AbortSignal;
}

/** What every component shares: Karmada's API server, the groups in it, and their hosts. */
export interface Fleet {
  karmada: Client;
  karmadaSource: Source;
  /** All groups, those of other installations too, as their sets will leave them. */
  groups: Store<NodeGroup>;
  /** The same as Karmada stores them. Only the set reconciler needs these. */
  storedGroups: Informer<NodeGroup, NodeGroup>;
  sets: Informer<NodeGroupSet, NodeGroupSet>;
  /** All Clusters, with only `conditions` in their status. */
  clusters: Informer<Cluster, Cluster>;
  /** Whether this installation answers for the named host, reachable or not. */
  isOurs(host: string): boolean;
  /** Whether `--hosts` selects the host. Unlike isOurs, this can hold for a Pull host, which is served from inside. */
  isSelected(host: string): boolean;
  /**
   * Runs `start` for each host that is served, now or later, and returns a look-up of the results by
   * host name. Subscriptions made in `start` share the host's watches.
   */
  perHost<T>(start: (host: Host) => T, signal?: AbortSignal): (host: string) => T | undefined;
}
