import { CountMap } from '../../util/collections.js';
import type { Replica, ReplicaBatch } from '../admission/replica.js';
import { Fit } from '../fit/fit.js';
import { itemAt } from '../index/arrays.js';
import type { HostIndex } from '../index/host-index.js';
import type { IndexedNode, NodeSet } from '../index/nodes.js';
import { hostPortsOf, podOnNodeOf, type PodOnNode } from '../index/pods.js';
import { requiredAffinity, requiredAntiAffinity, requiredSpread } from '../index/terms.js';
import type { PlacementRule } from '../rules/rule.js';
import { WorstCasePlacer, type PodShape } from './worst-case-placer.js';

// Work is measured in visits to a node. Creating a Fit has a fixed cost of about 200 visits.
const FIT_OVERHEAD = 200;
const MAX_VISITS = 800_000;
// Trying each node for each pod is affordable only in small cases, since 500 groups share one deadline.
const MAX_VISITS_FOR_SEARCH = 40_000;

function excludesOtherPods({ spec }: Replica): boolean {
  return hostPortsOf(spec).length + requiredAntiAffinity(spec).length > 0;
}

function countsOtherPods({ spec }: Replica): boolean {
  return requiredAffinity(spec).length + requiredSpread(spec).length > 0;
}

/** The most replicas of `target` that these pods can displace by what they request. */
function maxDisplaced(target: Replica, { replica, count }: ReplicaBatch): number {
  const each = [...target.demand].map(([name, amount]) =>
    Math.ceil((replica.demand.get(name) ?? 0) / amount),
  );
  return count * Math.max(...each);
}

/** Adds pods to the live index during one synchronous estimate, so that every rule sees them. */
export class Simulation {
  readonly #placed: [PodOnNode, IndexedNode, number][] = [];
  #visits = 0;

  constructor(
    readonly host: HostIndex,
    readonly set: NodeSet,
    private readonly rules: readonly PlacementRule[],
  ) {}

  fit(replica: Replica, explain = false): Fit {
    const fit = new Fit(this.set, explain);
    for (const rule of this.rules) rule.apply(replica, fit, this.host);
    this.#visits += this.#costOfFit;
    return fit;
  }

  /**
   * Places incoming pods where they leave `target` the least room. If the work budget runs out, it returns how
   * many replicas the remaining pods could displace.
   */
  placeIncoming(incoming: readonly ReplicaBatch[], target: Replica): number {
    let displaced = 0;
    for (const batch of incoming) {
      if (this.#visits > MAX_VISITS) displaced += maxDisplaced(target, batch);
      else this.#placeBatch(batch, target);
    }
    return displaced;
  }

  /** Removes every pod that this simulation added to the index. */
  rollBack(): void {
    this.#undoTo(0);
  }

  get #costOfFit(): number {
    return this.set.nodes.length + FIT_OVERHEAD;
  }

  #placeBatch({ replica, count: wanted }: ReplicaBatch, target: Replica): void {
    const fit = this.fit(replica);
    const count = Math.min(wanted, fit.maxTotal, fit.totalRoom());
    if (count === 0) return;
    const pod = podOnNodeOf(replica);
    const excludes = excludesOtherPods(replica) || excludesOtherPods(target);
    const interacts = excludes || countsOtherPods(replica) || countsOtherPods(target);
    const costOfSearch = count * (this.set.nodes.length + 2) * this.#costOfFit;
    if (interacts && this.#visits + costOfSearch < MAX_VISITS_FOR_SEARCH) {
      for (let placed = 0; placed < count && this.#placeOneBySearch(replica, pod, target);) placed++;
      return;
    }
    const targetRoomAfter = excludes ? this.#roomBeside(pod, target) : undefined;
    const placer = this.#placerFor(target, { demand: replica.demand, room: fit.room, targetRoomAfter });
    if (fit.replicas() > 0) this.#placeByCost(placer, pod, count);
    this.#visits += this.set.nodes.length * 4 + count;
  }

  #placerFor(target: Replica, competitor: PodShape): WorstCasePlacer {
    const { room } = this.fit(target);
    return new WorstCasePlacer(this.host, this.set, { demand: target.demand, room }, [competitor]);
  }

  #placeByCost(placer: WorstCasePlacer, pod: PodOnNode, count: number): void {
    const podsByNode = new CountMap<number>();
    for (let placed = 0; placed < count; placed++) {
      const node = placer.place(0);
      if (node === undefined) break;
      podsByNode.add(node, 1);
    }
    for (const [node, pods] of podsByNode) this.#addPods(pod, node, pods);
  }

  /** Tries a pod on each node, and leaves it on the one that is worst for the target. */
  #placeOneBySearch(replica: Replica, pod: PodOnNode, target: Replica): boolean {
    const fit = this.fit(replica);
    const placer = this.#placerFor(target, { demand: replica.demand, room: fit.room });
    const checkpoint = this.#placed.length;
    const outcomes = [...fit.room.keys()]
      .filter((node) => fit.isOpen(node))
      .map((node) => {
        this.#addPods(pod, node, 1);
        const left = this.fit(target).replicas();
        this.#visits += this.#costOfFit * 4;
        this.#undoTo(checkpoint);
        return { node, left, cost: placer.cost(0, node) };
      });
    const [worst] = outcomes.sort((a, b) => a.left - b.left || b.cost - a.cost);
    if (worst) this.#addPods(pod, worst.node, 1);
    return worst !== undefined;
  }

  /** The target's room on each node if there were one such pod on every node. */
  #roomBeside(pod: PodOnNode, target: Replica): Int32Array {
    const checkpoint = this.#placed.length;
    for (const node of this.set.slots.keys()) this.#addPods(pod, node, 1);
    const { room } = this.fit(target);
    this.#undoTo(checkpoint);
    this.#visits += this.set.nodes.length * 20;
    return room;
  }

  #addPods(pod: PodOnNode, index: number, count: number): void {
    const node = itemAt(this.set.nodes, index);
    this.host.addPods(pod, node, count);
    this.#placed.push([pod, node, count]);
  }

  #undoTo(checkpoint: number): void {
    for (const [pod, node, count] of this.#placed.splice(checkpoint)) this.host.addPods(pod, node, -count);
  }
}
