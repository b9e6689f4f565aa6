// Predicates and event handlers that several reconcilers use.
import { isDeepStrictEqual } from 'node:util';
import { GROUP_FINALIZER, GROUP_LABEL } from '../api/labels.js';
import type { NodeGroup } from '../api/node-group.js';
import { hasFinalizer } from '../kube/objects.js';
import { labelOf } from '../kube/selectors.js';
import type { Cluster } from '../kube/types.js';
import type { ReconcileContext } from './context.js';

/** Lets a burst of changes arrive first. It also keeps this controller and the scheduler from writing in a tight loop. */
export const DEBOUNCE_MS = 1000;

/** Whether the selected part of an object differs between two of its versions. */
export function hasChanged<T>(
  previous: T | undefined,
  current: T | undefined,
  select: (it: T) => unknown,
): boolean {
  return !isDeepStrictEqual(previous && select(previous), current && select(current));
}

/** Leaves out what a status write changes. */
export function metadataAndSpec({
  metadata: { resourceVersion, ...metadata },
  spec,
}: NodeGroup | Cluster): unknown {
  return { metadata, spec };
}

/** Calls the handler when a group is created or deleted, moves to another host, or gains or loses its finalizer. */
export function onGroupServingChange(
  { fleet, signal }: ReconcileContext,
  handler: (host: string, group: string) => void,
): void {
  fleet.groups.onChange((previous, current, name) => {
    if (!hasChanged(previous, current, (it) => [it.spec.cluster, hasFinalizer(it, GROUP_FINALIZER)])) return;
    for (const group of [previous, current]) if (group) handler(group.spec.cluster, name);
  }, signal);
}

/** Calls the handler when a Cluster is created or deleted, or its metadata or spec changes. */
export function onClusterSpecChange(
  { fleet, signal }: ReconcileContext,
  handler: (cluster: string) => void,
): void {
  fleet.clusters.onChange((previous, current, name) => {
    if (hasChanged(previous, current, metadataAndSpec)) handler(name);
  }, signal);
}

export function onEstimatorServiceChange(
  { services, settings }: ReconcileContext,
  handler: (cluster: string) => void,
): void {
  const prefix = `${settings.estimatorServicePrefix}-`;
  services.onChange((previous, current) => {
    const name = (current ?? previous)?.metadata.name;
    if (name?.startsWith(prefix)) handler(name.slice(prefix.length));
  });
}

/** Calls the handler when the Cluster, the estimator Service or a Secret of a possible host changes. */
export function onHostChange(ctx: ReconcileContext, handler: (host: string) => void): void {
  onClusterSpecChange(ctx, handler);
  onEstimatorServiceChange(ctx, handler);
  ctx.secrets.onChange((previous, current) => {
    const secret = current ?? previous;
    if (!secret || labelOf(secret.metadata.labels, GROUP_LABEL) !== undefined) return;
    for (const { metadata, spec } of ctx.fleet.clusters.values())
      if ([spec.secretRef?.name, spec.impersonatorSecretRef?.name].includes(secret.metadata.name))
        handler(metadata.name);
  });
}
