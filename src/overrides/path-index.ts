/** Stands for any one segment of a path. */
export const ANY = '*';

/** Items by path, so that finding those that meet a path takes no look at the rest. */
export class PathIndex<T extends { path: string[] }> {
  readonly #here: T[] = [];
  readonly #below = new Map<string, PathIndex<T>>();

  constructor(items: readonly T[] = []) {
    for (const item of items) this.#add(item, 0);
  }

  /** Whether any item at, above or below the path passes the test. */
  some(path: string[], test: (item: T) => boolean, depth = 0): boolean {
    if (this.#here.some(test)) return true;
    const segment = path[depth] ?? ANY;
    const next = segment === ANY ? this.#below.values() : [this.#below.get(segment), this.#below.get(ANY)];
    for (const index of next) if (index?.some(path, test, depth + 1)) return true;
    return false;
  }

  #add(item: T, depth: number): void {
    const segment = item.path[depth];
    if (segment === undefined) return void this.#here.push(item);
    const index = this.#below.get(segment) ?? new PathIndex<T>();
    this.#below.set(segment, index);
    index.#add(item, depth + 1);
  }
}
