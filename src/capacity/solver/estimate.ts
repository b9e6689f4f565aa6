// The entry points of capacity/: how many replicas or sets fit, and how many replicas found no node.
import { admit, namespaceIn, type TargetCluster } from '../admission/admission.js';
import { roomInQuotas } from '../admission/quota.js';
import type { ReplicaBatch } from '../admission/replica.js';
import type { WorkloadTemplate } from '../admission/templates.js';
import type { WorkloadName } from '../cluster-source.js';
import { MAX_REPLICAS, type LimitingFactor } from '../fit/fit.js';
import type { PlacementRule } from '../rules/rule.js';
import { assumedPodsIn, pendingPodsIn, type Component } from './incoming-pods.js';
import { returningReplicas } from './returning-replicas.js';
import { Simulation } from './simulation.js';
import { WorstCasePlacer } from './worst-case-placer.js';

interface EstimateContext {
  rules: readonly PlacementRule[];
  /** Workloads that Karmada has assigned here, whose pods may not exist yet. */
  assumed?: readonly Component[][];
  explain?: boolean;
}

interface Estimate {
  replicas: number;
  /** Only if asked to explain. */
  limits?: LimitingFactor[];
}

// Each returning replica needs an estimate of its own. If there are more, the answer is capped here.
const MAX_RETURNING_REPLICAS = 200;

// This takes some tens of milliseconds. Past it, the answer is the number of sets placed so far.
const MAX_STEPS_FOR_SETS = 500_000;

function simulate<T>(
  cluster: TargetCluster,
  rules: readonly PlacementRule[],
  work: (simulation: Simulation) => T,
): T {
  const simulation = new Simulation(cluster.host, cluster.host.nodesOf(cluster.group), rules);
  try {
    return work(simulation);
  } finally {
    simulation.rollBack();
  }
}

/** How many more replicas the host would admit and its scheduler would bind. */
export function estimateReplicas(
  cluster: TargetCluster,
  template: WorkloadTemplate,
  { rules, assumed = [], explain }: EstimateContext,
): Estimate {
  const replica = admit(cluster, template);
  if (replica.rejection !== undefined) return { replicas: 0, limits: [{ reason: replica.rejection }] };
  const assumedPods = assumedPodsIn(cluster, assumed);
  return simulate(cluster, rules, (simulation) => {
    let displaced = simulation.placeIncoming([...pendingPodsIn(cluster), ...assumedPods], replica);
    // A StatefulSet grows in order, so a replica that cannot reach its old volume blocks the later ones.
    let [next, returned] = [replica, 0];
    for (const returning of returningReplicas(cluster.host, template, replica)) {
      if (returned === MAX_RETURNING_REPLICAS || simulation.fit(returning).replicas() === 0) {
        next = returning;
        break;
      }
      displaced += simulation.placeIncoming([{ replica: returning, count: 1 }], replica);
      returned++;
    }
    const fit = simulation.fit(next, explain);
    if (next !== replica) fit.limitTotal('replicas with volumes of their own', 0);
    if (displaced > 0) fit.limitTotal('pending pods', fit.replicas() - displaced);
    const { max, reason } = roomInQuotas(cluster.host, [{ replica, count: 1 }], assumedPods);
    fit.limitTotal(reason, max - returned);
    return {
      replicas: Math.min(max, returned + fit.replicas()),
      limits: explain ? fit.limits() : undefined,
    };
  });
}

/** The number of sets whose `target` pods still fit if their other pods are placed first, on the worst nodes. */
function setsFor(
  simulation: Simulation,
  target: ReplicaBatch,
  others: ReplicaBatch[],
  { max, displaced }: { max: number; displaced: number },
): number {
  const fit = simulation.fit(target.replica);
  const alone = Math.min(max, Math.floor((fit.replicas() - displaced) / target.count));
  if (others.length === 0 || alone <= 0) return Math.max(0, alone);
  const stepsEach = others.reduce((pods, { count }) => pods + count, 0) * others.length * (others.length + 1);
  if (stepsEach > MAX_STEPS_FOR_SETS) throw new Error('one set has too many replicas to place');
  const highest = Math.min(alone, Math.floor(MAX_STEPS_FOR_SETS / stepsEach));
  const competitors = others.map(({ replica }) => ({
    demand: replica.demand,
    room: simulation.fit(replica).room,
  }));
  const placer = new WorstCasePlacer(
    simulation.host,
    simulation.set,
    { demand: target.replica.demand, room: fit.room },
    competitors,
  );
  const placeAll = ({ count }: ReplicaBatch, competitor: number): boolean => {
    for (let placed = 0; placed < count; placed++) if (placer.place(competitor) === undefined) return false;
    return true;
  };
  for (let sets = 1; sets <= highest; sets++) {
    if (!others.every(placeAll) || placer.room - displaced < sets * target.count) return sets - 1;
  }
  return highest;
}

/** How many more times all of the components, each with all of its replicas, would be bound. */
export function estimateSets(
  cluster: TargetCluster,
  components: readonly Component[],
  { rules, assumed = [] }: EstimateContext,
): number {
  const wanted = components
    .filter(({ replicas }) => replicas > 0)
    .map(({ template, replicas }) => ({ replica: admit(cluster, template), count: replicas }));
  if (wanted.some(({ replica }) => replica.rejection !== undefined)) return 0;
  const assumedPods = assumedPodsIn(cluster, assumed);
  const incoming = [...pendingPodsIn(cluster), ...assumedPods];
  let max = Math.min(MAX_REPLICAS, roomInQuotas(cluster.host, wanted, assumedPods).max);
  for (const target of wanted) {
    max = simulate(cluster, rules, (simulation) => {
      const displaced = simulation.placeIncoming(incoming, target.replica);
      return setsFor(
        simulation,
        target,
        wanted.filter((it) => it !== target),
        { max, displaced },
      );
    });
  }
  return max;
}

/** How many of a workload's current replicas the scheduler marked Unschedulable before `time`. */
export function unschedulableReplicas(
  cluster: TargetCluster,
  { kind, namespace, name }: WorkloadName,
  time: number,
): number {
  const pods = cluster.host.currentReplicas(namespaceIn(cluster, namespace), kind, name);
  return pods.filter(({ unschedulableSince = Infinity }) => unschedulableSince < time).length;
}
