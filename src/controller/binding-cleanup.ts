// Finishes what a binding's change or deletion asks for, where Karmada does not. It acts only on changes that this
// leader has seen happen: a binding that is merely absent proves nothing.
import { bindingsOf, idLabelOf, targetsOf, type Binding } from '../kube/karmada/bindings.js';
import { clusterOfWork, WORKS } from '../kube/karmada/works.js';
import { isTerminating } from '../kube/objects.js';
import { keyOf, NAMESPACES, VOLUME_CLAIMS } from '../kube/resources.js';
import { labelOf } from '../kube/selectors.js';
import { copiesOn, readUnmanaged, removeCopy, type Copy } from './copies.js';
import { record } from './events.js';
import type { Term } from './term.js';

/** Karmada has done its own part by then. */
export const CLEANUP_DELAY_MS = 2000;
const WORK_RETRY_MS = 10_000;

export function idOf({ metadata }: Binding): string {
  return labelOf(metadata.labels, idLabelOf(metadata)) ?? '';
}

const selectorOf = (binding: Binding): string => `${idLabelOf(binding.metadata)}=${idOf(binding)}`;

/** Karmada finds a binding's Works in its cache, and so overlooks one that it made a moment before. */
async function removeStrayWorks(term: Term, last: Binding): Promise<void> {
  const { karmada, fleet } = term;
  const works = await karmada.list(WORKS, {
    labelSelector: selectorOf(last),
    metadataOnly: true,
    fromCache: true,
  });
  const live = works.filter(
    (work) => !isTerminating(work) && term.serves(fleet.groups.get(clusterOfWork(work))),
  );
  if (live.length === 0) return;
  const current = await karmada.find(bindingsOf(last.metadata), last.metadata);
  if (!current && !isTerminating(last)) return;
  const targets = current ? targetsOf(current) : new Set();
  for (const work of live) if (!targets.has(clusterOfWork(work))) await karmada.remove(WORKS, work.metadata);
}

/** Kept claims, kept namespaces and retained copies have no Work that would go with the binding. */
async function copiesWithoutWork(term: Term, last: Binding): Promise<Copy[]> {
  const { resource } = last.spec;
  if (![VOLUME_CLAIMS.kind, NAMESPACES.kind].includes(resource.kind))
    return [...term.retainedCopies.get(keyOf(last.metadata))];
  const hosts = new Set(
    [...term.fleet.groups.values()].filter((it) => term.serves(it)).map(({ spec }) => spec.cluster),
  );
  const reachable = [...hosts].filter((host) => term.viewOf(host)?.reach === 'current');
  return (
    await Promise.all(reachable.map((host) => copiesOn(term, host, resource, selectorOf(last))))
  ).flat();
}

/** Returns false if Karmada is still deleting one of them. A group that is not in Karmada keeps everything. */
async function removeCopies(term: Term, last: Binding): Promise<boolean> {
  const { fleet, karmada } = term;
  if (await karmada.find(bindingsOf(last.metadata), last.metadata)) return true;
  let isDone = true;
  for (const copy of await copiesWithoutWork(term, last)) {
    const [group, cluster] = [
      term.groupOn(copy.host, copy.origin.group),
      fleet.clusters.get(copy.origin.group),
    ];
    const isStaying =
      cluster !== undefined && ![group, cluster, fleet.clusters.get(copy.host)].some(isTerminating);
    if (!term.serves(group) || !isStaying || copy.origin.templateUid !== last.spec.resource.uid) continue;
    const current = await readUnmanaged(term, copy);
    if (current === 'managed') isDone = false;
    if (typeof current !== 'object' || !(await removeCopy(term, group, copy.of, current))) continue;
    const message = `removed the kept ${copy.of.kind} ${keyOf(copy.address)}, whose template was deleted`;
    await record(term, group, { type: 'Normal', reason: 'RetainedCopyRemoved', message });
  }
  return isDone;
}

/** The key is a binding's id. */
export async function cleanUpAfterBinding(term: Term, id: string): Promise<void> {
  const last = term.changedBindings.get(id);
  if (!last) return;
  await removeStrayWorks(term, last);
  if (isTerminating(last) && !(await removeCopies(term, last)))
    term.queues.binding.addAfter(id, WORK_RETRY_MS);
  else if (term.changedBindings.get(id) === last) term.changedBindings.delete(id);
}
