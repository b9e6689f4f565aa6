// One candidate cluster without an estimator makes Karmada's scheduler drop all estimates. So hosts get a
// Service too, and so do Pull groups and their hosts, for which the estimator answers "cannot tell".
import { GROUP_FINALIZER, hasFinalizer } from '../groups/finalizers.js';
import { GROUP_LABEL, HOST_LABEL } from '../groups/names.js';
import { SERVICES } from '../kube/resources.js';
import { labelOf } from '../kube/selectors.js';
import type { Service } from '../kube/types.js';
import type { Term } from './term.js';
import { isManaged, put, removeManaged } from './writes.js';

/** The default of the scheduler's --scheduler-estimator-port, by which it picks a Service's port. */
const SCHEDULER_PORT = 10_352;

export function serviceOf({ services, settings }: Term, cluster: string): Service | undefined {
  return services.get(`${settings.estimatorServicePrefix}-${cluster}`, settings.namespace);
}

/** The host on whose account a cluster needs a Service, whichever installation has to make it. */
function hostInNeed(term: Term, name: string): string | undefined {
  const { groups, clusters } = term.fleet;
  const [group, cluster] = [groups.get(name), clusters.get(name)];
  if (hasFinalizer(group, GROUP_FINALIZER)) return group?.spec.cluster;
  if (!cluster) return undefined;
  if (labelOf(cluster.metadata.labels, GROUP_LABEL) === name)
    return labelOf(cluster.metadata.labels, HOST_LABEL);
  const hasGroups = term.groupsOfHost(name).some((it) => hasFinalizer(it, GROUP_FINALIZER));
  return hasGroups || (term.settings.estimateAllClusters && term.fleet.isOurs(name)) ? name : undefined;
}

function serviceFor({ settings }: Term, cluster: string, host: string): Service {
  const { namespace, estimatorServicePrefix, advertiseHost, estimatorPort: targetPort } = settings;
  const ports = [...new Set([SCHEDULER_PORT, targetPort])].map((port) => ({
    name: `grpc-${port}`,
    port,
    targetPort,
  }));
  return {
    metadata: {
      namespace,
      name: `${estimatorServicePrefix}-${cluster}`,
      labels: { [HOST_LABEL]: host, ...(cluster !== host && { [GROUP_LABEL]: cluster }) },
    },
    spec: { type: 'ExternalName', externalName: advertiseHost.toLowerCase(), ports },
  };
}

export async function reconcileService(term: Term, cluster: string): Promise<void> {
  const { fleet, karmada, settings } = term;
  const actual = serviceOf(term, cluster);
  // Karmada's scheduler cannot reach an installation inside a host.
  if (term.syncMode === 'Pull' || (actual && !isManaged(actual))) return;
  const host = hostInNeed(term, cluster);
  if (host !== undefined) {
    if (fleet.isSelected(host)) await put(karmada, SERVICES, serviceFor(term, cluster, host), actual);
    return;
  }
  const formerHost = labelOf(actual?.metadata.labels, HOST_LABEL) ?? '';
  const leadsHere =
    actual?.spec?.externalName === settings.advertiseHost.toLowerCase() &&
    actual.spec.ports?.[0]?.targetPort === settings.estimatorPort;
  if (leadsHere || fleet.isSelected(formerHost)) await removeManaged(karmada, SERVICES, actual);
}
