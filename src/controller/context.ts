import { GROUP_FINALIZER, GROUP_LABEL } from '../api/labels.js';
import type { NodeGroup } from '../api/node-group.js';
import type { Fleet } from '../fleet/fleet.js';
import type { Client } from '../kube/client.js';
import { Informer, withoutManagedFields } from '../kube/informer.js';
import { hasFinalizer } from '../kube/objects.js';
import { SERVICES } from '../kube/resources.js';
import { indexBy } from '../kube/store.js';
import type { Service } from '../kube/types.js';
import { OVERRIDE_POLICIES, type OverridePolicy } from '../overrides/policies.js';
import { BindingCache } from './binding-cache.js';
import type { HostCache } from './host-cache.js';
import { SecretCache } from './secret-cache.js';
import type { ControllerSettings } from './settings.js';

/** The clients and caches that all reconcilers share during one term as leader. */
export interface ReconcileContext {
  settings: ControllerSettings;
  fleet: Fleet;
  karmada: Client;
  /** Aborts when this replica stops leading. */
  signal: AbortSignal;
  /** An installation inside a host serves Pull groups, and a central one serves Push groups. */
  syncMode: 'Push' | 'Pull';
  /** The Services in the namespace where Karmada's scheduler looks for estimators. */
  services: Informer<Service, Service>;
  /** The override policies of all groups. */
  policies: Informer<OverridePolicy, OverridePolicy>;
  bindings: BindingCache;
  secrets: SecretCache;
  /** Undefined for a host that this process does not serve. */
  hostCacheOf: (host: string) => HostCache | undefined;
  groupsOfHost: (host: string) => NodeGroup[];
  /** The named group, if it is on that host. */
  groupOn: (host: string, name: string) => NodeGroup | undefined;
  /** Whether the group belongs to this installation and already has its finalizer. */
  serves: (group: NodeGroup | undefined) => group is NodeGroup;
}

/** Starts the informers that only the leader needs. */
export function createReconcileContext(
  settings: ControllerSettings,
  hostCacheOf: ReconcileContext['hostCacheOf'],
  signal: AbortSignal,
): ReconcileContext {
  const { fleet, namespace } = settings;
  const source = fleet.karmadaSource;
  const options = { transform: withoutManagedFields, signal };
  const syncMode = settings.localHost === undefined ? 'Push' : 'Pull';
  return {
    settings,
    fleet,
    karmada: fleet.karmada,
    signal,
    syncMode,
    services: new Informer(source, SERVICES, { ...options, namespace }),
    policies: new Informer<OverridePolicy, OverridePolicy>(source, OVERRIDE_POLICIES, {
      ...options,
      labelSelector: GROUP_LABEL,
    }),
    bindings: new BindingCache(source, signal),
    secrets: new SecretCache(source, signal),
    hostCacheOf,
    groupsOfHost: indexBy(fleet.groups, ({ spec }) => spec.cluster, signal),
    groupOn(host, name) {
      const group = fleet.groups.get(name);
      return group?.spec.cluster === host ? group : undefined;
    },
    serves: (group): group is NodeGroup =>
      group !== undefined &&
      hasFinalizer(group, GROUP_FINALIZER) &&
      (group.spec.syncMode ?? 'Push') === syncMode &&
      fleet.isOurs(group.spec.cluster),
  };
}
