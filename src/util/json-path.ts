// Reading and changing parsed JSON of any shape. Nothing is changed in place, and an untouched part is shared.

export type JsonObject = Record<string, unknown>;

/** In a path: every element of an array. */
export const EACH = Symbol('each');
export type Path = readonly (string | number | typeof EACH)[];

/** `a.*.b` as a path. Only for paths written in this program, never for users' keys. */
export function parsePath(text: string): Path {
  return text.split('.').map((step) => (step === '*' ? EACH : step));
}

export function isJsonObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function asArray(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}

export function valueAt(root: unknown, path: Path): unknown {
  let value = root;
  for (const step of path) {
    if (typeof value !== 'object' || value === null || !Object.hasOwn(value, step)) return undefined;
    value = (value as Record<typeof step, unknown>)[step];
  }
  return value;
}

function changeFrom(value: unknown, path: Path, depth: number, change: (found: unknown) => unknown): unknown {
  const step = path[depth];
  if (step === undefined) return change(value);
  if (Array.isArray(value)) {
    const changed = (value as unknown[]).map((item, index) =>
      step === EACH || step === index ? changeFrom(item, path, depth + 1, change) : item,
    );
    return changed.every((item, index) => item === value[index]) ? value : changed;
  }
  if (!isJsonObject(value) || typeof step !== 'string' || !Object.hasOwn(value, step)) return value;
  const changed = changeFrom(value[step], path, depth + 1, change);
  return changed === value[step] ? value : { ...value, [step]: changed };
}

/** Replaces each object that is at the path. Where there is none, or something else, nothing changes. */
export function updateObjectAt<T>(root: T, path: Path, change: (found: JsonObject) => JsonObject): T {
  return changeFrom(root, path, 0, (found) => (isJsonObject(found) ? change(found) : found)) as T;
}

/** Makes whatever objects are missing along a path. */
export function withObjectAt<T>(root: T, path: Path): T {
  return path.reduce(
    (result: T, step, depth) =>
      updateObjectAt(result, path.slice(0, depth), (tree) => ({
        ...tree,
        [step]: valueAt(tree, [step]) ?? {},
      })),
    root,
  );
}

/** Replaces each non-empty string that is at the path. */
export function updateStringAt<T>(root: T, path: Path, change: (found: string) => string): T {
  return changeFrom(root, path, 0, (it) => (typeof it === 'string' && it !== '' ? change(it) : it)) as T;
}

export function withoutKeys<V>(
  map: Record<string, V> | undefined,
  drop: (key: string) => boolean,
): Record<string, V> {
  return Object.fromEntries(Object.entries(map ?? {}).filter(([key]) => !drop(key)));
}

/** Sets a field, or removes it if the value is undefined or empty, as an API server would. */
export function withField<T extends JsonObject>(tree: T, key: string, value: object | undefined): T {
  if (value !== undefined && Object.keys(value).length > 0) return { ...tree, [key]: value };
  return Object.hasOwn(tree, key) ? (withoutKeys(tree, (it) => it === key) as T) : tree;
}
