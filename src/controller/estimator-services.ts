// Keeps the Services through which Karmada's scheduler finds the estimator. The scheduler drops all estimates if one
// candidate cluster has no estimator. So hosts get a Service too, as do Pull groups and their hosts, for which the
// estimator answers "cannot tell".
import { GROUP_FINALIZER, GROUP_LABEL, HOST_LABEL } from '../api/labels.js';
import { hasFinalizer } from '../kube/objects.js';
import { SERVICES } from '../kube/resources.js';
import { labelOf } from '../kube/selectors.js';
import type { Service } from '../kube/types.js';
import type { ReconcileContext } from './context.js';
import { onClusterSpecChange, onEstimatorServiceChange, onGroupServingChange } from './handlers.js';
import { DONE, type Reconciler, type ReconcileResult } from './reconciler.js';
import { createOrUpdate, isManaged, removeManaged } from './writes.js';

/** The default of the scheduler's --scheduler-estimator-port, by which it picks a Service's port. */
const SCHEDULER_PORT = 10_352;

const MAX_SERVICE_NAME_LENGTH = 63;

function serviceNameOf({ settings }: ReconcileContext, cluster: string): string {
  return `${settings.estimatorServicePrefix}-${cluster}`;
}

function serviceOf(ctx: ReconcileContext, cluster: string): Service | undefined {
  return ctx.services.get(serviceNameOf(ctx, cluster), ctx.settings.namespace);
}

/** A valid Cluster name can be too long to fit into the name of its estimator Service. */
export function whyNoServiceFor(ctx: ReconcileContext, cluster: string): string | undefined {
  const name = serviceNameOf(ctx, cluster);
  if (name.length <= MAX_SERVICE_NAME_LENGTH) return undefined;
  return `${name} is too long for a Service, so Karmada uses no estimates where ${cluster} is a candidate: shorten the name, or the estimator Service prefix of both Karmada and edgegroups`;
}

export function isServiceMissing(ctx: ReconcileContext, cluster: string): boolean {
  return ctx.syncMode === 'Push' && !serviceOf(ctx, cluster) && !whyNoServiceFor(ctx, cluster);
}

/** The host that a cluster's Service belongs to, in any installation. Undefined if the cluster needs no Service. */
function hostRequiringService(ctx: ReconcileContext, name: string): string | undefined {
  const { groups, clusters } = ctx.fleet;
  const [group, cluster] = [groups.get(name), clusters.get(name)];
  if (hasFinalizer(group, GROUP_FINALIZER)) return group?.spec.cluster;
  if (!cluster) return undefined;
  if (labelOf(cluster.metadata.labels, GROUP_LABEL) === name)
    return labelOf(cluster.metadata.labels, HOST_LABEL);
  const hasGroups = ctx.groupsOfHost(name).some((it) => hasFinalizer(it, GROUP_FINALIZER));
  return hasGroups || (ctx.settings.estimateAllClusters && ctx.fleet.isOurs(name)) ? name : undefined;
}

function serviceFor(ctx: ReconcileContext, cluster: string, host: string): Service {
  const { namespace, advertiseHost, estimatorPort: targetPort } = ctx.settings;
  const ports = [...new Set([SCHEDULER_PORT, targetPort])].map((port) => ({
    name: `grpc-${port}`,
    port,
    targetPort,
  }));
  return {
    metadata: {
      namespace,
      name: serviceNameOf(ctx, cluster),
      labels: { [HOST_LABEL]: host, ...(cluster !== host && { [GROUP_LABEL]: cluster }) },
    },
    spec: { type: 'ExternalName', externalName: advertiseHost, ports },
  };
}

/** Whether a Service that is no longer needed points at this installation, or belongs to one of its hosts. */
function isOursToRemove({ fleet, settings }: ReconcileContext, { metadata, spec }: Service): boolean {
  const pointsHere =
    spec?.externalName === settings.advertiseHost && spec.ports?.[0]?.targetPort === settings.estimatorPort;
  return pointsHere || fleet.isSelected(labelOf(metadata.labels, HOST_LABEL) ?? '');
}

async function reconcileService(ctx: ReconcileContext, cluster: string): Promise<ReconcileResult> {
  const { fleet, karmada } = ctx;
  const actual = serviceOf(ctx, cluster);
  // Karmada's scheduler cannot reach an installation inside a host.
  if (ctx.syncMode === 'Pull' || (actual && !isManaged(actual)) || whyNoServiceFor(ctx, cluster)) return DONE;
  const host = hostRequiringService(ctx, cluster);
  if (host === undefined) {
    if (actual && isOursToRemove(ctx, actual)) await removeManaged(karmada, SERVICES, actual);
  } else if (fleet.isSelected(host)) {
    await createOrUpdate(karmada, SERVICES, serviceFor(ctx, cluster, host), actual);
  }
  return DONE;
}

/** The key is a Cluster's name. */
export function estimatorServiceReconciler(ctx: ReconcileContext): Reconciler {
  return {
    reconcile: (cluster) => reconcileService(ctx, cluster),
    watch(queue) {
      onGroupServingChange(ctx, (host, group) => {
        queue.add(group);
        queue.add(host);
      });
      onClusterSpecChange(ctx, (cluster) => {
        queue.add(cluster);
        for (const { metadata } of ctx.groupsOfHost(cluster)) queue.add(metadata.name);
      });
      onEstimatorServiceChange(ctx, (cluster) => queue.add(cluster));
    },
  };
}
