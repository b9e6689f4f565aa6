import { hash } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import { stringifyJson } from './json.js';
import type { SetMap } from './set-map.js';

/** Counts by key. A key whose count returns to zero is forgotten. */
export class CountMap<Key> extends Map<Key, number> {
  add(key: Key, count: number): void {
    const total = (this.get(key) ?? 0) + count;
    if (total === 0) this.delete(key);
    else this.set(key, total);
  }
}

export function setPresence<Value>(sets: SetMap<Value>, key: string, value: Value, present: boolean): void {
  if (present) sets.add(key, value);
  else sets.delete(key, value);
}

export function getOrCreate<Key, Value>(map: Map<Key, Value>, key: Key, create: () => Value): Value {
  let value = map.get(key);
  if (value === undefined) map.set(key, (value = create()));
  return value;
}

const MAX_INTERNED = 20_000;
const MAX_KEY_LENGTH = 64;

/** Lets equal inputs share one result. A result may hold on to its input, which must then not change. */
export function interned<Input, Result>(
  create: (input: Input, key: string) => Result,
): (input: Input) => Result {
  // `maxSize`, because `max` would allocate all slots at once.
  const results = new LRUCache<string, { result: Result }>({
    maxSize: MAX_INTERNED,
    sizeCalculation: () => 1,
  });
  return (input) => {
    const text = stringifyJson(input);
    // Long keys are hashed, because each of 200,000 pods may hold on to one.
    const key = text.length > MAX_KEY_LENGTH ? hash('sha256', text, 'binary') : text;
    let entry = results.get(key);
    if (!entry) results.set(key, (entry = { result: create(input, key) }));
    return entry.result;
  };
}

/** Map.groupBy, which Node.js 20 lacks. lodash's would turn every key into text. */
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
