import { EVERYONE, type Chunks, type Item } from './items.js';

/** One event of the host's. */
export interface Change {
  version: number;
  before: Item | undefined;
  /** For a deletion, the object's last state. */
  after: Item | undefined;
  isDeletion: boolean;
  /** `before` with this change's version, written once for all watchers that it leaves. */
  farewell?: Chunks;
}

interface Shelf {
  items: Map<string, Item>;
  history: Change[];
  /** Changes up to this version have been dropped. */
  floor: number;
}

function audienceOf({ before, after }: Change): readonly string[] {
  const groups = new Set([...(before?.audience ?? []), ...(after?.audience ?? [])]);
  return groups.has(EVERYONE) ? [EVERYONE] : [...groups];
}

function weightOf({ before, after }: Change): number {
  return (before?.weight ?? 0) + (after?.weight ?? 0);
}

// For each resource. A quiet group's history is tiny, so it is the busy ones that this cuts.
const MAX_HISTORY_BYTES = 64 * 2 ** 20;

/** One resource's objects and latest changes, sorted by who sees them. */
export class Shelves {
  /** The host's version that this is complete up to. */
  version = 0;
  #listedAt = 0;
  #historyBytes = 0;
  readonly #all = new Map<string, Item>();
  readonly #shelves = new Map<string, Shelf>();

  get(key: string): Item | undefined {
    return this.#all.get(key);
  }

  put(item: Item): void {
    this.#all.set(item.key, item);
    for (const group of item.audience) this.#shelfOf(group).items.set(item.key, item);
  }

  listEnded(version: number): void {
    this.version = this.#listedAt = version;
  }

  /** Returns the groups that the change may concern. */
  apply(key: string, change: Change): readonly string[] {
    const kept = change.isDeletion ? undefined : change.after;
    for (const group of change.before?.audience ?? [])
      if (!kept?.audience.includes(group)) this.#shelfOf(group).items.delete(key);
    if (kept) this.put(kept);
    else this.#all.delete(key);
    const audience = audienceOf(change);
    for (const group of audience) this.#shelfOf(group).history.push(change);
    this.#historyBytes += audience.length * weightOf(change);
    this.version = change.version;
    while (this.#historyBytes > MAX_HISTORY_BYTES) this.forget(this.#middleOfHistory());
    return audience;
  }

  /** What may concern a group after a version, in order. Undefined if some of that is no longer known. */
  changesSince(group: string, version: number): Change[] | undefined {
    const shelves = this.#shelvesOf(group);
    if (version < this.#listedAt || shelves.some(({ floor }) => version < floor)) return undefined;
    return shelves
      .flatMap(({ history }) =>
        history.slice(history.findLastIndex((change) => change.version <= version) + 1),
      )
      .sort((one, other) => one.version - other.version);
  }

  /** What a group may have seen at a version that is not in the future, in the order of the host's keys. */
  itemsAt(group: string, version: number): Item[] | undefined {
    const later = version <= this.version && this.changesSince(group, version);
    if (!later) return undefined;
    const undone = new Map<string | undefined, Item | undefined>();
    for (const { before, after } of later.reverse()) undone.set((before ?? after)?.key, before);
    const items = [...undone.values()].filter((item) => item !== undefined);
    for (const shelf of this.#shelvesOf(group))
      for (const item of shelf.items.values()) if (!undone.has(item.key)) items.push(item);
    return items.sort((one, other) => (one.key < other.key ? -1 : 1));
  }

  /** Drops the history up to a version. */
  forget(version: number): void {
    for (const shelf of this.#shelves.values()) {
      const dropped = shelf.history.splice(0, shelf.history.findLastIndex((it) => it.version <= version) + 1);
      for (const change of dropped) this.#historyBytes -= weightOf(change);
      shelf.floor = dropped.at(-1)?.version ?? shelf.floor;
    }
  }

  #middleOfHistory(): number {
    let oldest = this.version;
    for (const { history } of this.#shelves.values())
      oldest = Math.min(oldest, history[0]?.version ?? oldest);
    return (oldest + this.version) / 2;
  }

  #shelvesOf(group: string): Shelf[] {
    return [this.#shelves.get(group), this.#shelves.get(EVERYONE)].filter((shelf) => shelf !== undefined);
  }

  #shelfOf(group: string): Shelf {
    let shelf = this.#shelves.get(group);
    if (!shelf) this.#shelves.set(group, (shelf = { items: new Map(), history: [], floor: 0 }));
    return shelf;
  }
}
