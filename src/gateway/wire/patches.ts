// JSON Patch and JSON Merge Patch.
import { isDeepStrictEqual } from 'node:util';
import { isJsonObject, valueAt, type JsonObject, type Path } from '../../util/json-path.js';
import { stringifyJson } from '../../util/json.js';
import { badRequest, GatewayError } from '../errors.js';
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
export function applyMergePatch(target: unknown, patch: unknown): unknown {
  if (!isJsonObject(patch)) return patch;
  const merged = new Map(Object.entries(isJsonObject(target) ? target : {}));
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) merged.delete(key);
    else merged.set(key, applyMergePatch(merged.get(key), value));
  }
  return Object.fromEntries(merged);
}

/** A path as a JSON Pointer. */
export function pointerOf(path: Path): string {
  return path.map((step) => `/${String(step).replaceAll('~', '~0').replaceAll('/', '~1')}`).join('');
}

function stepsOf(pointer: unknown): string[] {
  if (typeof pointer !== 'string' || !/^(\/|$)/.test(pointer))
    throw badRequest('each JSON Patch operation needs a path that starts with "/"');
  return pointer
    .split('/')
    .slice(1)
    .map((step) => step.replaceAll('~1', '/').replaceAll('~0', '~'));
}

export function parseJsonPatch(patch: unknown): Operation[] {
  if (!Array.isArray(patch) || !patch.every(isJsonObject))
    throw badRequest('a JSON Patch must be a list of operations');
  if (patch.length > MAX_OPERATIONS)
    throw new GatewayError(413, `a JSON Patch is limited to ${MAX_OPERATIONS} operations`);
  return patch.map(({ op, path, from, value = null }) => {
    if (typeof op !== 'string') throw badRequest('each JSON Patch operation needs an op');
    return {
      op,
      path: stepsOf(path),
      from: op === 'move' || op === 'copy' ? stepsOf(from) : undefined,
      value,
    };
  });
}

function failed(path: string[], why: string): GatewayError {
  return new GatewayError(422, `the JSON Patch does not apply: ${pointerOf(path.slice(1))} ${why}`);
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

/** Removes the value at a path, and returns it. */
function take(root: JsonObject, path: string[]): unknown {
  const value = existing(root, path);
  edit(root, path);
  return value;
}

function applyOperation(root: JsonObject, operation: Operation, copy: (value: unknown) => unknown): void {
  const { op, value } = operation;
  const path = ['document', ...operation.path];
  const from = ['document', ...(operation.from ?? [])];
  switch (op) {
    case 'test':
      if (!isDeepStrictEqual(valueAt(root, path) ?? null, value)) throw failed(path, 'has another value');
      break;
    case 'add':
      edit(root, path, structuredClone(value));
      break;
    case 'remove':
      take(root, path);
      break;
    case 'replace':
      // As in an API server, an object's key need not exist.
      if (!isJsonObject(valueAt(root, path.slice(0, -1)))) take(root, path);
      edit(root, path, structuredClone(value));
      break;
    case 'move':
      edit(root, path, take(root, from));
      break;
    case 'copy':
      edit(root, path, copy(existing(root, from)));
      break;
    default:
      throw badRequest(`"${op}" is not a JSON Patch op`);
  }
}

/** RFC 6902. fast-json-patch rejects keys such as `__proto__`, which are legal here, and does not limit copies. */
export function applyJsonPatch(target: unknown, operations: Operation[]): unknown {
  // The wrapper gives the whole document a parent, so that an operation can replace it.
  const root = { document: structuredClone(target) };
  let copiedBytes = 0;
  const copy = (value: unknown): unknown => {
    checkDepth(value);
    copiedBytes += stringifyJson(value).length;
    if (copiedBytes > MAX_COPIED_BYTES)
      throw new GatewayError(413, `a JSON Patch may copy at most ${MAX_COPIED_BYTES} bytes`);
    return structuredClone(value);
  };
  for (const operation of operations) applyOperation(root, operation, copy);
  checkDepth(root.document);
  return root.document;
}

/**
 * A JSON Patch that turns `current` into `wanted`. It includes the resourceVersion, so it fails on any later version.
 */
export function jsonPatchBetween(current: JsonObject, wanted: JsonObject): JsonObject[] {
  return [...new Set([...Object.keys(current), ...Object.keys(wanted)])].flatMap((key): JsonObject[] => {
    const [before, value] = [valueAt(current, [key]), valueAt(wanted, [key])];
    if (key !== 'metadata' && isDeepStrictEqual(before, value)) return [];
    return [{ op: value === undefined ? 'remove' : 'add', path: pointerOf([key]), value }];
  });
}
