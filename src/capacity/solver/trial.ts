import { CountMap } from '../../util/collections.js';
import type { HostIndex } from '../index/host-index.js';
import type { IndexedNode, NodeSet } from '../index/nodes.js';
import { hostPortsOf, occupantOf, type Occupant } from '../index/pods.js';
import { requiredAffinity, requiredAntiAffinity, requiredSpread } from '../index/terms.js';
import type { Batch, Replica, Rule } from '../rules/rule.js';
import { Fit } from './fit.js';
import { Squeeze } from './squeeze.js';

// Work is counted in visits to a node. A Fit costs as much as 200 of them before it visits any.
const FIT_OVERHEAD = 200;
const MOST_VISITS = 800_000;
// Trying each node for each pod is for small cases only: 500 groups are asked within one deadline.
const MOST_VISITS_TO_TRY = 40_000;

function excludesNeighbours({ spec }: Replica): boolean {
  return hostPortsOf(spec).length + requiredAntiAffinity(spec).length > 0;
}

function countsNeighbours({ spec }: Replica): boolean {
  return requiredAffinity(spec).length + requiredSpread(spec).length > 0;
}

/** The most replicas of `target` that these pods can displace by what they request. */
function mostDisplaced(target: Replica, { replica, count }: Batch): number {
  const each = [...target.demand].map(([name, amount]) =>
    Math.ceil((replica.demand.get(name) ?? 0) / amount),
  );
  return count * Math.max(...each);
}

/** Puts pods in the index for the length of one synchronous estimate, so that every rule sees them. */
export class Trial {
  readonly #held: [Occupant, IndexedNode, number][] = [];
  #visits = 0;

  constructor(
    readonly host: HostIndex,
    readonly set: NodeSet,
    private readonly rules: readonly Rule[],
  ) {}

  fit(replica: Replica, explain = false): Fit {
    const fit = new Fit(this.set, explain);
    for (const rule of this.rules) rule.apply(replica, fit, this.host);
    this.#visits += this.#costOfFit;
    return fit;
  }

  /**
   * Places the arrivals where they leave `target` the least room. With too many shapes for that, it
   * returns how many replicas the rest may displace.
   */
  makeWay(arrivals: readonly Batch[], target: Replica): number {
    let displaced = 0;
    for (const batch of arrivals) {
      if (this.#visits > MOST_VISITS) displaced += mostDisplaced(target, batch);
      else this.#place(batch, target);
    }
    return displaced;
  }

  /** Leaves the index as it was. */
  end(): void {
    this.#undoTo(0);
  }

  get #costOfFit(): number {
    return this.set.nodes.length + FIT_OVERHEAD;
  }

  #place({ replica, count: wanted }: Batch, target: Replica): void {
    const fit = this.fit(replica);
    const count = Math.min(
      wanted,
      fit.mostInAll,
      fit.room.reduce((sum, room) => sum + room, 0),
    );
    if (count === 0) return;
    const pod = occupantOf(replica);
    const excludes = excludesNeighbours(replica) || excludesNeighbours(target);
    const interacts = excludes || countsNeighbours(replica) || countsNeighbours(target);
    const costOfTrying = count * (this.set.nodes.length + 2) * this.#costOfFit;
    if (interacts && this.#visits + costOfTrying < MOST_VISITS_TO_TRY) {
      for (let placed = 0; placed < count && this.#placeOne(replica, pod, target);) placed++;
      return;
    }
    const rival = {
      demand: replica.demand,
      room: fit.room,
      roomLeft: excludes ? this.#roomBeside(pod, target) : undefined,
    };
    const squeeze = new Squeeze(this.host, this.set, { demand: target.demand, room: this.fit(target).room }, [
      rival,
    ]);
    const nodes = new CountMap<number | undefined>();
    for (let left = fit.replicas() === 0 ? 0 : count; left > 0; left--) nodes.add(squeeze.place(0), 1);
    for (const [node, pods] of nodes) this.#hold(pod, node, pods);
    this.#visits += this.set.nodes.length * 4 + count;
  }

  /** Tries a pod on each node, and leaves it on the worst for the target. */
  #placeOne(replica: Replica, pod: Occupant, target: Replica): boolean {
    const fit = this.fit(replica);
    const squeeze = new Squeeze(this.host, this.set, { demand: target.demand, room: this.fit(target).room }, [
      { demand: replica.demand, room: fit.room },
    ]);
    const mark = this.#held.length;
    const outcomes = [...fit.room.keys()]
      .filter((node) => fit.isOpen(node))
      .map((node) => {
        this.#hold(pod, node, 1);
        const left = this.fit(target).replicas();
        this.#visits += this.#costOfFit * 4;
        this.#undoTo(mark);
        return { node, left, harm: squeeze.harm(0, node) };
      });
    const [worst] = outcomes.sort((a, b) => a.left - b.left || b.harm - a.harm);
    this.#hold(pod, worst?.node, 1);
    return worst !== undefined;
  }

  /** The target's room on each node if there were one such pod on every node. */
  #roomBeside(pod: Occupant, target: Replica): Int32Array {
    const mark = this.#held.length;
    for (const node of this.set.slots.keys()) this.#hold(pod, node, 1);
    const { room } = this.fit(target);
    this.#undoTo(mark);
    this.#visits += this.set.nodes.length * 20;
    return room;
  }

  #hold(pod: Occupant, index: number | undefined, count: number): void {
    const node = index === undefined ? undefined : this.set.nodes[index];
    if (!node) return;
    this.host.hold(pod, node, count);
    this.#held.push([pod, node, count]);
  }

  #undoTo(mark: number): void {
    for (const [pod, node, count] of this.#held.splice(mark)) this.host.hold(pod, node, -count);
  }
}
