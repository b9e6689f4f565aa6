import { isDeepStrictEqual } from 'node:util';
import { isJsonObject, valueAt, type JsonObject } from '../../util/json-path.js';
import { stringifyJson } from '../../util/json.js';
import { Refusal } from '../refusals.js';
import { pointerOf } from '../view/pod-specs.js';
import { checkDepth } from './bodies.js';

// An API server's own limits.
const MAX_OPERATIONS = 10_000;
const MAX_COPIED_BYTES = 3 * 2 ** 20;

export interface Operation {
  op: string;
  path: string[];
  from?: string[] | undefined;
  value?: unknown;
}

/** RFC 7386. */
export function mergePatched(target: unknown, patch: unknown): unknown {
  if (!isJsonObject(patch)) return patch;
  const merged = new Map(Object.entries(isJsonObject(target) ? target : {}));
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) merged.delete(key);
    else merged.set(key, mergePatched(merged.get(key), value));
  }
  return Object.fromEntries(merged);
}

function stepsOf(pointer: unknown): string[] {
  if (typeof pointer !== 'string' || !/^(\/|$)/.test(pointer))
    throw new Refusal(400, 'each JSON Patch operation needs a path that starts with "/"');
  return pointer
    .split('/')
    .slice(1)
    .map((step) => step.replaceAll('~1', '/').replaceAll('~0', '~'));
}

export function operationsOf(patch: unknown): Operation[] {
  if (!Array.isArray(patch) || !patch.every(isJsonObject))
    throw new Refusal(400, 'a JSON Patch must be a list of operations');
  if (patch.length > MAX_OPERATIONS)
    throw new Refusal(413, `a JSON Patch is limited to ${MAX_OPERATIONS} operations`);
  return patch.map(({ op, path, from, value = null }) => {
    if (typeof op !== 'string') throw new Refusal(400, 'each JSON Patch operation needs an op');
    return {
      op,
      path: stepsOf(path),
      from: op === 'move' || op === 'copy' ? stepsOf(from) : undefined,
      value,
    };
  });
}

function failed(path: string[], why: string): Refusal {
  return new Refusal(422, `the JSON Patch does not apply: ${pointerOf(path.slice(1))} ${why}`);
}

function existing(root: JsonObject, path: string[]): unknown {
  const isLength = path.at(-1) === 'length' && Array.isArray(valueAt(root, path.slice(0, -1)));
  const value = isLength ? undefined : valueAt(root, path);
  if (value === undefined) throw failed(path, 'is missing');
  return value;
}

/** Adds a value at a path, or with none removes what is there. */
function edit(root: JsonObject, path: string[], ...value: [unknown] | []): void {
  const [parent, key = ''] = [existing(root, path.slice(0, -1)), path.at(-1)];
  if (Array.isArray(parent)) {
    const index = key === '-' ? parent.length : /^\d+$/.test(key) ? Number(key) : Infinity;
    if (index > parent.length) throw failed(path, 'is outside the list');
    parent.splice(index, 1 - value.length, ...value);
  } else if (!isJsonObject(parent)) throw failed(path, 'is not in an object or a list');
  else if (value.length === 0) Reflect.deleteProperty(parent, key);
  else
    Object.defineProperty(parent, key, {
      value: value[0],
      enumerable: true,
      writable: true,
      configurable: true,
    });
}

/** RFC 6902. fast-json-patch refuses keys such as `__proto__`, which are legal here, and has no bound on copies. */
export function jsonPatched(target: unknown, operations: Operation[]): unknown {
  const root = { document: structuredClone(target) };
  let copiedBytes = 0;
  for (const operation of operations) {
    const { op, value } = operation;
    const [path, from] = [
      ['document', ...operation.path],
      ['document', ...(operation.from ?? operation.path)],
    ];
    if (op === 'test') {
      if (!isDeepStrictEqual(valueAt(root, path) ?? null, value)) throw failed(path, 'has another value');
      continue;
    }
    if (!['add', 'remove', 'replace', 'move', 'copy'].includes(op))
      throw new Refusal(400, `"${op}" is not a JSON Patch op`);
    // Like an API server, `replace` does not mind a key that is absent.
    const isAdding = op === 'add' || (op === 'replace' && isJsonObject(valueAt(root, path.slice(0, -1))));
    const found = isAdding ? undefined : existing(root, from);
    if (op === 'copy') {
      checkDepth(found);
      copiedBytes += stringifyJson(found).length;
      if (copiedBytes > MAX_COPIED_BYTES)
        throw new Refusal(413, `a JSON Patch may copy at most ${MAX_COPIED_BYTES} bytes`);
    } else if (!isAdding) edit(root, from);
    if (op !== 'remove')
      edit(root, path, op === 'move' ? found : structuredClone(op === 'copy' ? found : value));
  }
  checkDepth(root.document);
  return root.document;
}

/** A JSON Patch that turns `current` into `wanted`. It holds the resourceVersion, so it fits no later version. */
export function replacing(current: JsonObject, wanted: JsonObject): JsonObject[] {
  return [...new Set([...Object.keys(current), ...Object.keys(wanted)])].flatMap((key): JsonObject[] => {
    const [before, value] = [valueAt(current, [key]), valueAt(wanted, [key])];
    if (key !== 'metadata' && isDeepStrictEqual(before, value)) return [];
    return [{ op: value === undefined ? 'remove' : 'add', path: pointerOf([key]), value }];
  });
}
