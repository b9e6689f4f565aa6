/** Matches any one segment of a path. */
export const ANY_SEGMENT = '*';

/** A trie of items by path, which finds those that overlap a path without scanning the rest. */
export class PathIndex<T extends { path: string[] }> {
  readonly #items: T[] = [];
  readonly #children = new Map<string, PathIndex<T>>();

  constructor(items: readonly T[] = []) {
    for (const item of items) this.#add(item, 0);
  }

  /** Whether any item at, above or below the path passes the test. */
  some(path: string[], test: (item: T) => boolean, depth = 0): boolean {
    if (this.#items.some(test)) return true;
    const segment = path[depth] ?? ANY_SEGMENT;
    const next =
      segment === ANY_SEGMENT
        ? this.#children.values()
        : [this.#children.get(segment), this.#children.get(ANY_SEGMENT)];
    for (const index of next) if (index?.some(path, test, depth + 1)) return true;
    return false;
  }

  #add(item: T, depth: number): void {
    const segment = item.path[depth];
    if (segment === undefined) return void this.#items.push(item);
    const index = this.#children.get(segment) ?? new PathIndex<T>();
    this.#children.set(segment, index);
    index.#add(item, depth + 1);
  }
}
