// One candidate cluster without an estimator makes Karmada's scheduler drop all estimates. So hosts get a
// Service too, and so do Pull groups and their hosts, for which the estimator answers "cannot tell".
import { GROUP_FINALIZER, GROUP_LABEL, HOST_LABEL } from '../api/labels.js';
import { hasFinalizer } from '../kube/objects.js';
import { SERVICES } from '../kube/resources.js';
import { labelOf } from '../kube/selectors.js';
import type { Service } from '../kube/types.js';
import type { Term } from './term.js';
import { isManaged, put, removeManaged } from './writes.js';

/** The default of the scheduler's --scheduler-estimator-port, by which it picks a Service's port. */
const SCHEDULER_PORT = 10_352;

const MAX_SERVICE_NAME_LENGTH = 63;

function serviceNameOf({ settings }: Term, cluster: string): string {
  return `${settings.estimatorServicePrefix}-${cluster}`;
}

function serviceOf(term: Term, cluster: string): Service | undefined {
  return term.services.get(serviceNameOf(term, cluster), term.settings.namespace);
}

/** Karmada allows a Cluster a longer name than fits into that of its estimator's Service. */
export function whyNoServiceFor(term: Term, cluster: string): string | undefined {
  const name = serviceNameOf(term, cluster);
  if (name.length <= MAX_SERVICE_NAME_LENGTH) return undefined;
  return `${name} is too long for a Service, so Karmada uses no estimates where ${cluster} is a candidate: shorten the name, or the estimator Service prefix of both Karmada and edgegroups`;
}

export function isServiceAwaited(term: Term, cluster: string): boolean {
  return term.syncMode === 'Push' && !serviceOf(term, cluster) && !whyNoServiceFor(term, cluster);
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

function serviceFor(term: Term, cluster: string, host: string): Service {
  const { namespace, advertiseHost, estimatorPort: targetPort } = term.settings;
  const ports = [...new Set([SCHEDULER_PORT, targetPort])].map((port) => ({
    name: `grpc-${port}`,
    port,
    targetPort,
  }));
  return {
    metadata: {
      namespace,
      name: serviceNameOf(term, cluster),
      labels: { [HOST_LABEL]: host, ...(cluster !== host && { [GROUP_LABEL]: cluster }) },
    },
    spec: { type: 'ExternalName', externalName: advertiseHost, ports },
  };
}

export async function reconcileService(term: Term, cluster: string): Promise<void> {
  const { fleet, karmada, settings } = term;
  const actual = serviceOf(term, cluster);
  // Karmada's scheduler cannot reach an installation inside a host.
  if (term.syncMode === 'Pull' || (actual && !isManaged(actual)) || whyNoServiceFor(term, cluster)) return;
  const host = hostInNeed(term, cluster);
  if (host !== undefined) {
    if (fleet.isSelected(host)) await put(karmada, SERVICES, serviceFor(term, cluster, host), actual);
    return;
  }
  const formerHost = labelOf(actual?.metadata.labels, HOST_LABEL) ?? '';
  const leadsHere =
    actual?.spec?.externalName === settings.advertiseHost &&
    actual.spec.ports?.[0]?.targetPort === settings.estimatorPort;
  if (leadsHere || fleet.isSelected(formerHost)) await removeManaged(karmada, SERVICES, actual);
}
