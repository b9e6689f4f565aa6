import { getOrCreate } from '../../util/collections.js';
import { ALL_GROUPS, type CachedObject, type Chunks } from './cached-object.js';

/** One watch event from the host. */
export interface Change {
  version: number;
  before: CachedObject | undefined;
  /** For a deletion, the object's last state. */
  after: CachedObject | undefined;
  isDeletion: boolean;
  /** `before` with this change's version. It is serialised once, for all watchers whose selection the object leaves. */
  deletedObject?: Chunks;
}

interface Partition {
  items: Map<string, CachedObject>;
  history: Change[];
  /** Changes up to this version have been dropped. */
  compactedVersion: number;
}

function affectedGroups({ before, after }: Change): readonly string[] {
  const groups = new Set([...(before?.visibleTo ?? []), ...(after?.visibleTo ?? [])]);
  return groups.has(ALL_GROUPS) ? [ALL_GROUPS] : [...groups];
}

function sizeOf({ before, after }: Change): number {
  return (before?.sizeBytes ?? 0) + (after?.sizeBytes ?? 0);
}

function indexAfter(history: Change[], version: number): number {
  return history.findLastIndex((change) => change.version <= version) + 1;
}

// The limit is for each resource. A quiet group has little history, so it mostly affects busy groups.
const MAX_HISTORY_BYTES = 64 * 2 ** 20;

/** One resource's objects and recent changes, partitioned by the group that sees them. */
export class GroupStore {
  /** The store has every change up to this resourceVersion. */
  version = 0;
  #listedAt = 0;
  #historyBytes = 0;
  readonly #all = new Map<string, CachedObject>();
  readonly #partitions = new Map<string, Partition>();

  get(key: string): CachedObject | undefined {
    return this.#all.get(key);
  }

  put(item: CachedObject): void {
    this.#all.set(item.key, item);
    for (const group of item.visibleTo) this.#ensurePartition(group).items.set(item.key, item);
  }

  listEnded(version: number): void {
    this.version = this.#listedAt = version;
  }

  /** Stores a change. Returns the groups that it may affect. */
  apply(key: string, change: Change): readonly string[] {
    const kept = change.isDeletion ? undefined : change.after;
    for (const group of change.before?.visibleTo ?? [])
      if (!kept?.visibleTo.includes(group)) this.#ensurePartition(group).items.delete(key);
    if (kept) this.put(kept);
    else this.#all.delete(key);
    const groups = affectedGroups(change);
    for (const group of groups) this.#ensurePartition(group).history.push(change);
    this.#historyBytes += groups.length * sizeOf(change);
    this.version = change.version;
    while (this.#historyBytes > MAX_HISTORY_BYTES) this.compact(this.#middleOfHistory());
    return groups;
  }

  /** The changes after a version that may affect a group, in order. Undefined if some have been compacted. */
  changesSince(group: string, version: number): Change[] | undefined {
    const partitions = this.#partitionsFor(group);
    if (version < this.#listedAt || partitions.some(({ compactedVersion }) => version < compactedVersion))
      return undefined;
    return partitions
      .flatMap(({ history }) => history.slice(indexAfter(history, version)))
      .sort((one, other) => one.version - other.version);
  }

  /** The objects that a group may see at a version, sorted by key. Undefined for a compacted or future version. */
  itemsAt(group: string, version: number): CachedObject[] | undefined {
    const later = version <= this.version && this.changesSince(group, version);
    if (!later) return undefined;
    const earlier = new Map<string | undefined, CachedObject | undefined>();
    for (const { before, after } of later.reverse()) earlier.set((before ?? after)?.key, before);
    const items = [...earlier.values()].filter((item) => item !== undefined);
    for (const partition of this.#partitionsFor(group))
      for (const item of partition.items.values()) if (!earlier.has(item.key)) items.push(item);
    return items.sort((one, other) => (one.key < other.key ? -1 : 1));
  }

  /** Drops the history up to a version. */
  compact(version: number): void {
    for (const partition of this.#partitions.values()) {
      const dropped = partition.history.splice(0, indexAfter(partition.history, version));
      for (const change of dropped) this.#historyBytes -= sizeOf(change);
      partition.compactedVersion = dropped.at(-1)?.version ?? partition.compactedVersion;
    }
  }

  #middleOfHistory(): number {
    let oldest = this.version;
    for (const { history } of this.#partitions.values())
      oldest = Math.min(oldest, history[0]?.version ?? oldest);
    return (oldest + this.version) / 2;
  }

  #partitionsFor(group: string): Partition[] {
    return [group, ALL_GROUPS].flatMap((key) => this.#partitions.get(key) ?? []);
  }

  #ensurePartition(group: string): Partition {
    return getOrCreate(this.#partitions, group, () => ({
      items: new Map(),
      history: [],
      compactedVersion: 0,
    }));
  }
}
