// Keeps the ClusterOverridePolicies that carry a group's overrides.
import { GROUP_LABEL } from '../../api/labels.js';
import { labelsOfGroup, type NodeGroup } from '../../api/node-group.js';
import type { TypeMeta } from '../../api/override-schema.js';
import { conditionOf, type ConditionUpdate } from '../../kube/conditions.js';
import { planPolicies, type OverridePlan } from '../../overrides/plan.js';
import { originOfPolicy, OVERRIDE_POLICIES, type OverridePolicy } from '../../overrides/policies.js';
import {
  distinctKinds,
  overrideNameOf,
  resolveOverrides,
  type ResolvedOverride,
} from '../../overrides/resolve.js';
import { joinTruncated } from '../../util/text.js';
import { TimeSlicer } from '../../util/time-slicer.js';
import { recordEvent } from '../events.js';
import type { HostCache } from '../host-cache.js';
import type { ReconcileResult } from '../reconciler.js';
import { createOrUpdate, isRefusal, removeManaged } from '../writes.js';
import type { GroupContext } from './context.js';

export interface OverridesStatus {
  condition: ConditionUpdate;
  blockedKinds: TypeMeta[];
}

interface OverridesResult extends ReconcileResult {
  /** Undefined if the last status still applies. */
  overrides?: OverridesStatus;
}

// Karmada keeps retrying the writes that the gateway refused. So blocked kinds stay blocked for this long after a fix,
// while Karmada puts the new policies into its Works.
const PROPAGATION_MS = 2000;
const RETRY_REFUSED_MS = 30_000;

function overridesStatus(reason: string, message: string, blockedKinds: TypeMeta[] = []): OverridesStatus {
  const status = reason === 'Valid' ? 'True' : 'False';
  return {
    condition: { type: 'OverridesValid', status, reason, message },
    blockedKinds: distinctKinds(blockedKinds),
  };
}

function readPolicies({ karmada }: GroupContext, group: string): Promise<OverridePolicy[]> {
  return karmada.list(OVERRIDE_POLICIES, { labelSelector: `${GROUP_LABEL}=${group}` });
}

/**
 * Writes the winning policies first and removes obsolete ones last, so that no field is ever without its override.
 * Returns whether anything changed.
 */
async function applyPlan(
  { karmada }: GroupContext,
  group: NodeGroup,
  plan: OverridePlan,
  stored: OverridePolicy[],
): Promise<boolean> {
  const obsolete = new Map(stored.map((policy) => [policy.metadata.name, policy]));
  for (const { metadata } of plan.held) obsolete.delete(metadata.name);
  const slicer = new TimeSlicer();
  let wrote = false;
  for (const { metadata, spec } of plan.wanted.toReversed()) {
    await slicer.yieldIfDue();
    const policy = { metadata: { ...metadata, labels: labelsOfGroup(group) }, spec };
    if (await createOrUpdate(karmada, OVERRIDE_POLICIES, policy, obsolete.get(metadata.name))) wrote = true;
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

/** How much longer a group whose overrides were invalid has to wait before it reports them as valid. */
function msUntilUnblocked({ policiesWrittenAt }: GroupContext, group: NodeGroup): number {
  const writtenAt = policiesWrittenAt.get(group.metadata.name);
  if (writtenAt === undefined || conditionOf(group, 'OverridesValid')?.status !== 'False') return 0;
  return writtenAt + PROPAGATION_MS - performance.now();
}

/** Creates, updates and removes the group's policies to match the overrides in force. */
export async function syncOverrides(
  ctx: GroupContext,
  group: NodeGroup,
  cache: HostCache,
): Promise<OverridesResult> {
  const { name } = group.metadata;
  const { inForce, problems } = await resolveOverrides(name, {
    membership: cache.membership,
    groupOf: (it) => ctx.groupOn(cache.host.name, it),
    lastSources: ctx.policiesOfGroup(name).map((policy) => originOfPolicy(policy).source),
  });
  // Until the Cluster exists, any stored policies are those of an earlier group of this name. They do not count as the
  // last valid ones, and the cache may still show some that were deleted.
  const isNewCluster = !ctx.fleet.clusters.get(name);
  const stored =
    isNewCluster && inForce.length > 0 ? await readPolicies(ctx, name) : ctx.policiesOfGroup(name);
  const invalidKinds = problems.flatMap(({ kinds }) => kinds);
  const plan = await planPolicies(name, inForce, invalidKinds, isNewCluster ? [] : stored);
  try {
    if (await applyPlan(ctx, group, plan, stored)) {
      ctx.policiesWrittenAt.set(name, performance.now());
      await recordEvent(ctx, group, {
        type: 'Normal',
        reason: 'OverridesChanged',
        message: summarise(inForce),
      });
    }
  } catch (error) {
    if (!isRefusal(error)) throw error;
    const kinds = [...plan.blockedKinds, ...inForce.flatMap((it) => it.kinds)];
    const overrides = overridesStatus('Refused', `Karmada refuses the overrides: ${error.message}`, kinds);
    return { overrides, requeueAfterMs: RETRY_REFUSED_MS };
  }
  if (problems[0]) {
    const messages = problems.map(({ message }) => message);
    return {
      overrides: overridesStatus(problems[0].reason, joinTruncated(messages, '; '), plan.blockedKinds),
    };
  }
  const waitMs = msUntilUnblocked(ctx, group);
  return waitMs > 0
    ? { requeueAfterMs: waitMs }
    : { overrides: overridesStatus('Valid', summarise(inForce)) };
}

/** Reads from the API server, because the cache may lack a policy that was just created. */
export async function removePolicies(ctx: GroupContext, group: string): Promise<void> {
  for (const policy of await readPolicies(ctx, group))
    await removeManaged(ctx.karmada, OVERRIDE_POLICIES, policy);
}
