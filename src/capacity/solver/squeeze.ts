// Nobody knows where the scheduler will put pods that are on their way. To promise no room that they
// may take, each goes to the node where it costs the workload in question the most.
import type { Amounts } from '../index/amounts.js';
import type { HostIndex } from '../index/host-index.js';
import type { NodeSet } from '../index/nodes.js';

/** Pods of one shape, and how many of them each node could take. */
export interface Contender {
  demand: Amounts;
  room: Int32Array;
  /** For a rival: the target's room on each node once one of these pods is there. */
  roomLeft?: Int32Array | undefined;
}

/** Finds the highest of many scores as they change. */
class Tournament {
  readonly #winners: Int32Array;

  constructor(readonly scores: Float64Array) {
    const { length } = scores;
    this.#winners = new Int32Array(length * 2).map((_, at) => at - length);
    for (let at = length - 1; at > 0; at--) this.#play(at);
  }

  get best(): number {
    return this.#winners[1] ?? 0;
  }

  set(player: number, score: number): void {
    this.scores[player] = score;
    for (let at = (player + this.scores.length) >> 1; at > 0; at >>= 1) this.#play(at);
  }

  #play(at: number): void {
    const a = this.#winners[at * 2] ?? 0;
    const b = this.#winners[at * 2 + 1] ?? 0;
    this.#winners[at] = (this.scores[a] ?? 0) >= (this.scores[b] ?? 0) ? a : b;
  }
}

interface Player {
  needs: { name: string; each: number; free: Float64Array }[];
  room: Int32Array;
}

interface Rival extends Player {
  roomLeft: Int32Array | undefined;
  /** For each of the target's needs, how much of it one of these pods takes. */
  takes: number[];
}

const CLOSED = -1;

/** Places rivals' pods on a copy of the free room. */
export class Squeeze {
  /** The target's room on all nodes together. */
  room: number;
  readonly #target: Player;
  readonly #players: Player[];
  readonly #rivals: (Rival & { harms: Tournament })[];

  constructor(host: HostIndex, { slots }: NodeSet, target: Contender, rivals: Contender[]) {
    const copies = new Map<string, Float64Array>();
    const playerOf = ({ demand, room }: Contender): Player => ({
      room: room.slice(),
      needs: [...demand].map(([name, each]) => {
        const bySlot = host.free(name);
        const free =
          copies.get(name) ?? new Float64Array(slots.length).map((_, i) => bySlot[slots[i] ?? 0] ?? 0);
        copies.set(name, free);
        return { name, each, free };
      }),
    });
    this.#target = playerOf(target);
    this.room = target.room.reduce((sum, room) => sum + room, 0);
    this.#rivals = rivals.map((it) => {
      const takes = this.#target.needs.map(({ name }) => it.demand.get(name) ?? 0);
      const rival = { ...playerOf(it), roomLeft: it.roomLeft, takes };
      const harms = new Float64Array(slots.length).map((_, node) => this.#harmOf(rival, node));
      return { ...rival, harms: new Tournament(harms) };
    });
    this.#players = [this.#target, ...this.#rivals];
  }

  /** The target's replicas that a pod of this rival costs on a node, on average until it costs one. */
  harm(rival: number, node: number): number {
    return this.#rivals[rival]?.harms.scores[node] ?? CLOSED;
  }

  /** Places one pod, and returns its node, or undefined if it fits nowhere. */
  place(index: number): number | undefined {
    const rival = this.#rivals[index];
    const node = rival?.harms.best ?? 0;
    if (!rival || this.harm(index, node) === CLOSED) return undefined;
    const before = this.#target.room[node] ?? 0;
    rival.room[node] = (rival.room[node] ?? 0) - 1;
    this.#target.room[node] = Math.min(before, rival.roomLeft?.[node] ?? before);
    for (const { each, free } of rival.needs) free[node] = (free[node] ?? 0) - each;
    for (const { needs, room } of this.#players) {
      for (const { each, free } of needs)
        room[node] = Math.max(0, Math.min(room[node] ?? 0, (free[node] ?? 0) / each));
    }
    this.room -= before - (this.#target.room[node] ?? 0);
    for (const it of this.#rivals) it.harms.set(node, this.#harmOf(it, node));
    return node;
  }

  #harmOf({ room, roomLeft, takes }: Rival, node: number): number {
    const pods = room[node] ?? 0;
    const replicas = this.#target.room[node] ?? 0;
    if (pods === 0) return CLOSED;
    if (replicas === 0) return 0;
    let harm = Math.max(0, replicas - (roomLeft?.[node] ?? replicas));
    this.#target.needs.forEach(({ each, free }, i) => {
      const have = free[node] ?? 0;
      const taken = takes[i] ?? 0;
      if (taken === 0) return;
      const podsToHurt = Math.floor((have - replicas * each) / taken) + 1;
      const lost = replicas - Math.max(0, Math.floor((have - podsToHurt * taken) / each));
      if (podsToHurt <= pods) harm = Math.max(harm, lost / podsToHurt);
    });
    return harm;
  }
}
