import { conditionOf, firstFew, type Verdict } from '../groups/conditions.js';
import { labelsOfGroup } from '../groups/group-cluster.js';
import { GROUP_LABEL } from '../groups/names.js';
import type { NodeGroup } from '../groups/node-group.js';
import {
  compileOverrides,
  originOfPolicy,
  OVERRIDE_POLICIES,
  type OverridePolicy,
} from '../groups/override-policies.js';
import type { Kind } from '../groups/override-schema.js';
import { distinctKinds, includesKind, resolveOverrides, titleOf, type InForce } from '../groups/overrides.js';
import { hasCode } from '../kube/errors.js';
import { record } from './events.js';
import type { HostView } from './host-view.js';
import type { Term } from './term.js';
import { put, removeManaged } from './writes.js';

export interface OverridesOutcome {
  verdict: Verdict;
  blockedKinds: Kind[];
}

// Karmada retries what the gateway has refused. It gets this long to put the new policies into its Works.
const SETTLING_MS = 2000;

function outcome(reason: string, message: string, blockedKinds: Kind[] = []): OverridesOutcome {
  const status = blockedKinds.length > 0 ? 'False' : 'True';
  return {
    verdict: { type: 'OverridesValid', status, reason, message },
    blockedKinds: distinctKinds(blockedKinds),
  };
}

function readPolicies({ karmada }: Term, group: string): Promise<OverridePolicy[]> {
  return karmada.list(OVERRIDE_POLICIES, { labelSelector: `${GROUP_LABEL}=${group}` });
}

/** The winners are written first and the obsolete removed last, so no field is ever without its override. */
async function writePolicies(term: Term, group: NodeGroup, inForce: InForce[]): Promise<void> {
  const { name } = group.metadata;
  const wanted = compileOverrides(name, inForce).reverse();
  // Before a Cluster is made, a cache that still shows a former group's policies must not be believed.
  const isBirth = wanted.length > 0 && !term.fleet.clusters.get(name);
  const stored = isBirth ? await readPolicies(term, name) : term.policiesOfGroup(name);
  const obsolete = new Map(stored.map((policy) => [policy.metadata.name, policy]));
  let wrote = false;
  for (const { metadata, spec } of wanted) {
    const policy = { metadata: { ...metadata, labels: labelsOfGroup(group) }, spec };
    if (await put(term.karmada, OVERRIDE_POLICIES, policy, obsolete.get(metadata.name))) wrote = true;
    obsolete.delete(metadata.name);
  }
  for (const policy of obsolete.values()) await removeManaged(term.karmada, OVERRIDE_POLICIES, policy);
  if (!wrote && obsolete.size === 0) return;
  term.policiesWrittenAt.set(name, performance.now());
  await record(term, group, { type: 'Normal', reason: 'OverridesChanged', message: summarise(inForce) });
}

function summarise(inForce: InForce[]): string {
  return inForce.length > 0
    ? `in force: ${firstFew(inForce.map(titleOf).reverse(), ', ')}`
    : 'no overrides are in force';
}

/** Brings the group's policies in line. Undefined means that the last outcome stands. */
export async function syncOverrides(
  term: Term,
  group: NodeGroup,
  view: HostView,
): Promise<OverridesOutcome | undefined> {
  const { name } = group.metadata;
  const { inForce, problems } = resolveOverrides(name, {
    membership: view.membership,
    groupOf: (it) => term.groupOn(view.host.name, it),
    lastSources: term.policiesOfGroup(name).map((policy) => originOfPolicy(policy).source),
  });
  const blocked = problems.flatMap(({ kinds }) => kinds);
  // A group that starts with a problem has no last valid policies, and other kinds must not go without theirs.
  if (problems.length === 0 || !term.fleet.clusters.get(name)) {
    const unblocked = inForce.map((it) => ({
      ...it,
      kinds: it.kinds.filter((kind) => !includesKind(blocked, kind)),
    }));
    try {
      await writePolicies(term, group, unblocked);
    } catch (error) {
      if (!hasCode(error, 400, 403, 422)) throw error;
      term.queues.group.addAfter(name, 30_000);
      return outcome(
        'Refused',
        `Karmada refuses the overrides: ${error.message}`,
        inForce.flatMap(({ kinds }) => kinds),
      );
    }
  }
  if (problems[0])
    return outcome(problems[0].reason, firstFew(problems.map(({ message }) => message)), blocked);
  const settlingMs = (term.policiesWrittenAt.get(name) ?? -Infinity) + SETTLING_MS - performance.now();
  if (settlingMs > 0 && conditionOf(group, 'OverridesValid')?.status === 'False') {
    term.queues.group.addAfter(name, settlingMs);
    return undefined;
  }
  return outcome('Valid', summarise(inForce));
}

/** Asks the API server: the cache may lack what was made a moment ago. */
export async function removePolicies(term: Term, group: string): Promise<void> {
  for (const policy of await readPolicies(term, group))
    await removeManaged(term.karmada, OVERRIDE_POLICIES, policy);
}
