import { admit, namespaceIn, type TargetCluster, type Template } from '../admission/admission.js';
import { roomInQuotas } from '../admission/quota.js';
import type { Batch, Rule } from '../rules/rule.js';
import { returningReplicas } from '../rules/volumes.js';
import { pendingIn, promisedIn, type Component } from './arrivals.js';
import { MOST_REPLICAS, type Limit } from './fit.js';
import { Squeeze } from './squeeze.js';
import { Trial } from './trial.js';

export interface Circumstances {
  rules: readonly Rule[];
  /** Workloads that Karmada has assigned here, whose pods may not exist yet. */
  assumed?: readonly Component[][];
  explain?: boolean;
}

export interface Estimate {
  replicas: number;
  /** Only if asked to explain. */
  limits?: Limit[];
}

// Each costs an estimate of its own. The answer goes no higher than this where there are more.
const MOST_RETURNING = 200;

// Some tens of milliseconds. Past it, the answer is the sets that are known to fit so far.
const MOST_STEPS_FOR_SETS = 500_000;

function tryOut<T>(place: TargetCluster, rules: readonly Rule[], work: (trial: Trial) => T): T {
  const trial = new Trial(place.host, place.host.nodesOf(place.group), rules);
  try {
    return work(trial);
  } finally {
    trial.end();
  }
}

/** How many more replicas the host would admit and its scheduler would bind. */
export function estimateReplicas(
  place: TargetCluster,
  template: Template,
  { rules, assumed = [], explain }: Circumstances,
): Estimate {
  const replica = admit(place, template);
  if (replica.refusal !== undefined) return { replicas: 0, limits: [{ reason: replica.refusal }] };
  const promised = promisedIn(place, assumed);
  return tryOut(place, rules, (trial) => {
    let displaced = trial.makeWay([...pendingIn(place), ...promised], replica);
    // A StatefulSet grows in order, so a replica that cannot reach its old volume holds up the rest.
    let [next, returned] = [replica, 0];
    for (const returning of returningReplicas(place.host, template, replica)) {
      if (returned === MOST_RETURNING || trial.fit(returning).replicas() === 0) {
        next = returning;
        break;
      }
      displaced += trial.makeWay([{ replica: returning, count: 1 }], replica);
      returned++;
    }
    const fit = trial.fit(next, explain);
    if (next !== replica) fit.limitTotal('replicas with volumes of their own', 0);
    if (displaced > 0) fit.limitTotal('pending pods', fit.replicas() - displaced);
    const { most, reason } = roomInQuotas(place.host, [{ replica, count: 1 }], promised);
    fit.limitTotal(reason, most - returned);
    return {
      replicas: Math.min(most, returned + fit.replicas()),
      limits: explain ? fit.limits() : undefined,
    };
  });
}

/** The sets for which `target` finds room even if all their other pods come first, and go where it suffers most. */
function setsFor(
  trial: Trial,
  target: Batch,
  others: Batch[],
  { most, displaced }: { most: number; displaced: number },
): number {
  const fit = trial.fit(target.replica);
  const alone = Math.min(most, Math.floor((fit.replicas() - displaced) / target.count));
  if (others.length === 0 || alone <= 0) return Math.max(0, alone);
  const stepsEach = others.reduce((pods, { count }) => pods + count, 0) * others.length * (others.length + 1);
  if (stepsEach > MOST_STEPS_FOR_SETS) throw new Error('one set has too many replicas to place');
  const highest = Math.min(alone, Math.floor(MOST_STEPS_FOR_SETS / stepsEach));
  const rivals = others.map(({ replica }) => ({ demand: replica.demand, room: trial.fit(replica).room }));
  const squeeze = new Squeeze(
    trial.host,
    trial.set,
    { demand: target.replica.demand, room: fit.room },
    rivals,
  );
  const placeAll = ({ count }: Batch, rival: number): boolean => {
    for (let placed = 0; placed < count; placed++) if (squeeze.place(rival) === undefined) return false;
    return true;
  };
  for (let sets = 1; sets <= highest; sets++) {
    if (!others.every(placeAll) || squeeze.room - displaced < sets * target.count) return sets - 1;
  }
  return highest;
}

/** How many more times all of the components, each with all of its replicas, would be bound. */
export function estimateSets(
  place: TargetCluster,
  components: readonly Component[],
  { rules, assumed = [] }: Circumstances,
): number {
  const wanted = components
    .filter(({ replicas }) => replicas > 0)
    .map(({ template, replicas }) => ({ replica: admit(place, template), count: replicas }));
  if (wanted.some(({ replica }) => replica.refusal !== undefined)) return 0;
  const promised = promisedIn(place, assumed);
  const arrivals = [...pendingIn(place), ...promised];
  let most = Math.min(MOST_REPLICAS, roomInQuotas(place.host, wanted, promised).most);
  for (const target of wanted) {
    most = tryOut(place, rules, (trial) => {
      const displaced = trial.makeWay(arrivals, target.replica);
      return setsFor(
        trial,
        target,
        wanted.filter((it) => it !== target),
        { most, displaced },
      );
    });
  }
  return most;
}

/** How many of a workload's current replicas the scheduler has found no node for since before `time`. */
export function unschedulableReplicas(
  place: TargetCluster,
  { kind, namespace, name }: { kind: string; namespace: string; name: string },
  time: number,
): number {
  const pods = place.host.currentReplicas(namespaceIn(place, namespace), kind, name);
  return pods.filter(({ unschedulableSince = Infinity }) => unschedulableSince < time).length;
}
