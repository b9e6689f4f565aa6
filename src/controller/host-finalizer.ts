import { GROUP_FINALIZER, HOST_FINALIZER, SET_FINALIZER } from '../api/labels.js';
import { hasFinalizer, isTerminating } from '../kube/objects.js';
import { CLUSTERS } from '../kube/resources.js';
import type { Term } from './term.js';
import { setFinalizer } from './writes.js';

/** Keeps a host joined, and so its credentials there, until its groups have retired. */
export async function reconcileHost(term: Term, name: string): Promise<void> {
  const { fleet, karmada } = term;
  const host = fleet.clusters.get(name);
  if (!host || !fleet.isOurs(name)) return;
  const present =
    term.groupsOfHost(name).some((group) => hasFinalizer(group, GROUP_FINALIZER)) ||
    [...fleet.sets.values()].some((set) => set.spec.cluster === name && hasFinalizer(set, SET_FINALIZER));
  // No finalizer can be added to what is already being deleted.
  if (!(present && isTerminating(host)))
    await setFinalizer(karmada, CLUSTERS, host, { finalizer: HOST_FINALIZER, present });
}
