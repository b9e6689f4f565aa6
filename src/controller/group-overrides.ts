import { GROUP_LABEL } from '../api/labels.js';
import { labelsOfGroup, type NodeGroup } from '../api/node-group.js';
import type { TypeMeta } from '../api/override-schema.js';
import { conditionOf, type ConditionUpdate } from '../kube/conditions.js';
import { planPolicies, type Plan } from '../overrides/plan.js';
import { originOfPolicy, OVERRIDE_POLICIES, type OverridePolicy } from '../overrides/policies.js';
import {
  distinctKinds,
  overrideNameOf,
  resolveOverrides,
  type ResolvedOverride,
} from '../overrides/resolve.js';
import { joinTruncated } from '../util/text.js';
import { TimeSlicer } from '../util/time-slicer.js';
import { record } from './events.js';
import type { HostView } from './host-view.js';
import type { Term } from './term.js';
import { isRefusal, put, removeManaged } from './writes.js';

export interface OverridesOutcome {
  verdict: ConditionUpdate;
  blockedKinds: TypeMeta[];
}

// Karmada retries what the gateway has refused. It gets this long to put the new policies into its Works.
const SETTLING_MS = 2000;
const RETRY_REFUSED_MS = 30_000;

function outcome(reason: string, message: string, blockedKinds: TypeMeta[] = []): OverridesOutcome {
  const status = reason === 'Valid' ? 'True' : 'False';
  return {
    verdict: { type: 'OverridesValid', status, reason, message },
    blockedKinds: distinctKinds(blockedKinds),
  };
}

function readPolicies({ karmada }: Term, group: string): Promise<OverridePolicy[]> {
  return karmada.list(OVERRIDE_POLICIES, { labelSelector: `${GROUP_LABEL}=${group}` });
}

/**
 * The winners are written first and the obsolete removed last, so no field is ever without its override.
 * Returns whether anything changed.
 */
async function carryOut(
  { karmada }: Term,
  group: NodeGroup,
  plan: Plan,
  stored: OverridePolicy[],
): Promise<boolean> {
  const obsolete = new Map(stored.map((policy) => [policy.metadata.name, policy]));
  for (const { metadata } of plan.held) obsolete.delete(metadata.name);
  const pacer = new TimeSlicer();
  let wrote = false;
  for (const { metadata, spec } of plan.wanted.toReversed()) {
    await pacer.yieldIfDue();
    const policy = { metadata: { ...metadata, labels: labelsOfGroup(group) }, spec };
    if (await put(karmada, OVERRIDE_POLICIES, policy, obsolete.get(metadata.name))) wrote = true;
    obsolete.delete(metadata.name);
  }
  for (const policy of obsolete.values()) await removeManaged(karmada, OVERRIDE_POLICIES, policy);
  return wrote || obsolete.size > 0;
}

function summarise(inForce: ResolvedOverride[]): string {
  return inForce.length > 0
    ? `in force: ${joinTruncated(inForce.map(overrideNameOf).reverse())}`
    : 'no overrides are in force';
}

/** Brings the group's policies in line. Undefined means that the last outcome stands. */
export async function syncOverrides(
  term: Term,
  group: NodeGroup,
  view: HostView,
): Promise<OverridesOutcome | undefined> {
  const { name } = group.metadata;
  const { inForce, problems } = await resolveOverrides(name, {
    membership: view.membership,
    groupOf: (it) => term.groupOn(view.host.name, it),
    lastSources: term.policiesOfGroup(name).map((policy) => originOfPolicy(policy).source),
  });
  // Before a Cluster is made, a former group's policies are not this one's last valid ones,
  // and a cache that still shows them must not be believed.
  const isBirth = !term.fleet.clusters.get(name);
  const stored = isBirth && inForce.length > 0 ? await readPolicies(term, name) : term.policiesOfGroup(name);
  const troubled = problems.flatMap(({ kinds }) => kinds);
  const plan = await planPolicies(name, inForce, troubled, isBirth ? [] : stored);
  try {
    if (await carryOut(term, group, plan, stored)) {
      term.policiesWrittenAt.set(name, performance.now());
      await record(term, group, { type: 'Normal', reason: 'OverridesChanged', message: summarise(inForce) });
    }
  } catch (error) {
    if (!isRefusal(error)) throw error;
    term.queues.group.addAfter(name, RETRY_REFUSED_MS);
    const kinds = [...plan.blockedKinds, ...inForce.flatMap((it) => it.kinds)];
    return outcome('Refused', `Karmada refuses the overrides: ${error.message}`, kinds);
  }
  if (problems[0])
    return outcome(
      problems[0].reason,
      joinTruncated(
        problems.map(({ message }) => message),
        '; ',
      ),
      plan.blockedKinds,
    );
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
