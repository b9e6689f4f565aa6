// Karmada keeps a terminating Cluster for as long as any binding names it. Its scheduler takes the name out only when
// it finds room for those replicas elsewhere, and never from a binding whose policy is gone.
import { ignoreNotFound } from '../kube/client.js';
import { bindingsOf, isAssigned, templateTitleOf, type Binding } from '../kube/karmada/bindings.js';
import { workNamespaceOf, WORKS } from '../kube/karmada/works.js';
import { keyOf } from '../kube/resources.js';
import type { Cluster } from '../kube/types.js';
import { joinTruncated } from '../util/text.js';
import type { Term } from './term.js';

/** Time for the scheduler to move the replicas in one step. */
const SCHEDULER_GRACE_MS = 5000;
const RECHECK_MS = 2000;

const bindingsOn = (term: Term, cluster: string): Binding[] =>
  term.bindings.values().filter((binding) => isAssigned(binding, cluster));

/** Takes a cluster out of every binding. The scheduler places its replicas when there is room. */
export async function unassign(term: Term, cluster: string): Promise<void> {
  for (const { metadata, spec } of bindingsOn(term, cluster)) {
    const clusters = spec.clusters?.filter(({ name }) => name !== cluster);
    const patch = { metadata: { resourceVersion: metadata.resourceVersion }, spec: { clusters } };
    await ignoreNotFound(term.karmada.patch(bindingsOf(metadata), metadata, patch));
  }
}

/** Helps a group's terminating Cluster to go. Returns what it waits for. */
export async function finishClusterRemoval(term: Term, { metadata }: Cluster): Promise<string> {
  const { name, deletionTimestamp = '' } = metadata;
  const bound = bindingsOn(term, name).map(templateTitleOf);
  const isOverdue = Date.now() - Date.parse(deletionTimestamp) > SCHEDULER_GRACE_MS;
  term.queues.group.addAfter(name, bound.length > 0 ? RECHECK_MS : SCHEDULER_GRACE_MS);
  if (isOverdue) await unassign(term, name);
  if (bound.length > 0) return `Karmada to take ${joinTruncated(bound.sort())} off the Cluster`;
  const works = isOverdue ? await term.karmada.list(WORKS, { namespace: workNamespaceOf(name) }) : [];
  const held = works
    .flatMap(({ spec }) => spec.workload?.manifests ?? [])
    .map((it) => `${it.kind} ${keyOf(it.metadata)}`);
  return held.length > 0
    ? `Karmada to let go of ${joinTruncated(held.sort())}`
    : 'Karmada to remove the Cluster';
}
