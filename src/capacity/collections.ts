import type { SetMap } from '../kube/set-map.js';

/** Counts by key. A key whose count returns to zero is forgotten. */
export class Tally<Key> extends Map<Key, number> {
  add(key: Key, count: number): void {
    const total = (this.get(key) ?? 0) + count;
    if (total === 0) this.delete(key);
    else this.set(key, total);
  }
}

export function toggle<Value>(sets: SetMap<Value>, key: string, value: Value, present: boolean): void {
  if (present) sets.add(key, value);
  else sets.delete(key, value);
}

export function ensure<Key, Value>(map: Map<Key, Value>, key: Key, create: () => Value): Value {
  let value = map.get(key);
  if (value === undefined) map.set(key, (value = create()));
  return value;
}

const MOST_SHARED = 20_000;

/** Lets equal inputs share one result. `create` gets a copy, so a result holds on to nothing of the input. */
export function sharing<Input, Result>(
  create: (input: Input, key: string) => Result,
): (input: Input) => Result {
  const results = new Map<string, Result>();
  return (input) => {
    if (results.size > MOST_SHARED) results.clear();
    const key = JSON.stringify(input);
    return ensure(results, key, () => create(JSON.parse(key) as Input, key));
  };
}

export function groupBy<Item, Key>(items: Iterable<Item>, keyOf: (item: Item) => Key): Map<Key, Item[]> {
  const groups = new Map<Key, Item[]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    // Most groups stay at one item, and an empty array would grow room for many.
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}
