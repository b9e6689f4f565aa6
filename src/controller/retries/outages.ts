// Karmada retries what failed during an outage with a backoff of up to 1,000 s, and does not notice when the outage
// ends. But it reconciles an object as soon as that changes. So the reconcilers here make changes with no other effect.
import { conditionOf } from '../../kube/conditions.js';
import type { ReconcileContext } from '../context.js';

/** An outage can start this long before it is noticed: Karmada keeps a Cluster Ready for the first 30 to 40 s. */
export const OUTAGE_DETECTION_MS = 60_000;

/** Calls the handler when the Cluster of a served group turns Ready again, with the time at which it stopped being so. */
export function onGroupReadyAgain(
  ctx: ReconcileContext,
  handler: (group: string, noticedAt: number) => void,
): void {
  ctx.fleet.clusters.onChange((previous, current, name) => {
    const [before, after] = [previous, current].map((it) => conditionOf(it, 'Ready'));
    if (!before || before.status === 'True' || after?.status !== 'True') return;
    if (ctx.serves(ctx.fleet.groups.get(name))) handler(name, Date.parse(before.lastTransitionTime));
  }, ctx.signal);
}
