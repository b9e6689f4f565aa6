// The scheduler's choice of node for an incoming pod is unknown. So that an estimate never counts room which
// such a pod may take, each one goes to the node where it costs the target workload the most replicas.
import { getOrCreate } from '../../util/collections.js';
import type { Amounts } from '../index/amounts.js';
import { addAt, floatAt, intAt, itemAt } from '../index/arrays.js';
import type { HostIndex } from '../index/host-index.js';
import type { NodeSet } from '../index/nodes.js';

/** Identical pods, and how many of them each node could take. */
export interface PodShape {
  demand: Amounts;
  room: Int32Array;
  /** For a competitor: the target's room on each node once one of these pods is there. */
  targetRoomAfter?: Int32Array | undefined;
}

/** A tournament tree, which finds the highest of many scores as they change. */
class MaxTree {
  /** For each position in the tree, the index of the highest score below it. Position 1 is the root. */
  readonly #winners: Int32Array;

  constructor(readonly scores: Float64Array) {
    const { length } = scores;
    this.#winners = new Int32Array(length * 2).map((_, at) => at - length);
    for (let at = length - 1; at > 0; at--) this.#update(at);
  }

  /** Undefined if there are no scores. */
  get indexOfMax(): number | undefined {
    return this.#winners[1];
  }

  set(index: number, score: number): void {
    this.scores[index] = score;
    for (let at = (index + this.scores.length) >> 1; at > 0; at >>= 1) this.#update(at);
  }

  #update(at: number): void {
    const left = intAt(this.#winners, at * 2);
    const right = intAt(this.#winners, at * 2 + 1);
    this.#winners[at] = floatAt(this.scores, left) >= floatAt(this.scores, right) ? left : right;
  }
}

/** A pod shape's state while pods are placed. Shapes that request the same resource share its `free`. */
interface ShapeState {
  requests: { name: string; each: number; free: Float64Array }[];
  room: Int32Array;
}

interface Competitor extends ShapeState {
  targetRoomAfter: Int32Array | undefined;
  /** For each of the target's requests, how much of that resource one of these pods uses. */
  uses: number[];
}

/** The cost of a node that has no room for the competitor. */
const NO_ROOM = -1;

/** Places competitors' pods on a copy of the free resources. */
export class WorstCasePlacer {
  /** The target's room on all nodes together. */
  room: number;
  readonly #target: ShapeState;
  readonly #competitors: (Competitor & { costs: MaxTree })[];
  readonly #shapes: ShapeState[];

  constructor(host: HostIndex, { slots }: NodeSet, target: PodShape, competitors: PodShape[]) {
    const copies = new Map<string, Float64Array>();
    const copyOfFree = (name: string): Float64Array => {
      const bySlot = host.free(name);
      return new Float64Array(slots.length).map((_, node) => floatAt(bySlot, intAt(slots, node)));
    };
    const stateOf = ({ demand, room }: PodShape): ShapeState => ({
      room: room.slice(),
      requests: [...demand].map(([name, each]) => ({
        name,
        each,
        free: getOrCreate(copies, name, () => copyOfFree(name)),
      })),
    });
    this.#target = stateOf(target);
    this.room = target.room.reduce((sum, room) => sum + room, 0);
    this.#competitors = competitors.map((it) => {
      const uses = this.#target.requests.map(({ name }) => it.demand.get(name) ?? 0);
      const competitor = { ...stateOf(it), targetRoomAfter: it.targetRoomAfter, uses };
      const costs = new Float64Array(slots.length).map((_, node) => this.#computeCost(competitor, node));
      return { ...competitor, costs: new MaxTree(costs) };
    });
    this.#shapes = [this.#target, ...this.#competitors];
  }

  /** The target replicas lost for each competitor pod on a node, averaged over the pods up to the first loss. */
  cost(competitor: number, node: number): number {
    return floatAt(itemAt(this.#competitors, competitor).costs.scores, node);
  }

  /** Places one pod of a competitor, and returns its node, or undefined if it fits nowhere. */
  place(index: number): number | undefined {
    const competitor = itemAt(this.#competitors, index);
    const node = competitor.costs.indexOfMax;
    if (node === undefined || this.cost(index, node) === NO_ROOM) return undefined;
    const before = intAt(this.#target.room, node);
    competitor.room[node] = intAt(competitor.room, node) - 1;
    if (competitor.targetRoomAfter)
      this.#target.room[node] = Math.min(before, intAt(competitor.targetRoomAfter, node));
    for (const { each, free } of competitor.requests) addAt(free, node, -each);
    for (const { requests, room } of this.#shapes) {
      for (const { each, free } of requests)
        room[node] = Math.max(0, Math.min(intAt(room, node), floatAt(free, node) / each));
    }
    this.room -= before - intAt(this.#target.room, node);
    for (const it of this.#competitors) it.costs.set(node, this.#computeCost(it, node));
    return node;
  }

  #computeCost({ room, targetRoomAfter, uses }: Competitor, node: number): number {
    const pods = intAt(room, node);
    const replicas = intAt(this.#target.room, node);
    if (pods === 0) return NO_ROOM;
    if (replicas === 0) return 0;
    let cost = targetRoomAfter ? Math.max(0, replicas - intAt(targetRoomAfter, node)) : 0;
    this.#target.requests.forEach(({ each, free }, i) => {
      const available = floatAt(free, node);
      const used = itemAt(uses, i);
      if (used === 0) return;
      const podsUntilLoss = Math.floor((available - replicas * each) / used) + 1;
      const lost = replicas - Math.max(0, Math.floor((available - podsUntilLoss * used) / each));
      if (podsUntilLoss <= pods) cost = Math.max(cost, lost / podsUntilLoss);
    });
    return cost;
  }
}
