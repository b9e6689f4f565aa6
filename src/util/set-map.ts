const NONE: ReadonlySet<never> = new Set();

/** A set of values for each key. A key with no values takes no memory. */
export class SetMap<Value = string> {
  readonly #sets = new Map<string, Set<Value>>();

  /** A live view: copy it before changing the map while reading it. */
  get(key: string): ReadonlySet<Value> {
    return this.#sets.get(key) ?? NONE;
  }

  keys(): IterableIterator<string> {
    return this.#sets.keys();
  }

  add(key: string, value: Value): void {
    this.#sets.set(key, (this.#sets.get(key) ?? new Set<Value>()).add(value));
  }

  delete(key: string, value: Value): void {
    const values = this.#sets.get(key);
    if (values?.delete(value) && values.size === 0) this.#sets.delete(key);
  }
}
