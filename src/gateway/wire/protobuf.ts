// Decodes Kubernetes' protobuf bodies only as far as translation needs. Every other field is kept as bytes and the host
// gets protobuf again, so this works for any kind and any version of Kubernetes.
import protobuf from 'protobufjs/minimal.js';
import { getOrCreate } from '../../util/collections.js';
import { asArray, isJsonObject, type JsonObject } from '../../util/json-path.js';

/** A field's number, its type, and whether it repeats. A `map` has text keys and values. */
export type Field = readonly [
  id: number,
  type: 'text' | 'integer' | 'bytes' | 'map' | Message,
  repeats?: 'list',
];
export interface Message {
  readonly [name: string]: Field;
}

/** In a decoded message: the fields that were not read, in base64. */
const UNREAD = '$unread';
const MAGIC = Buffer.from('k8s\0');
const [VARINT, DELIMITED, START_GROUP] = [0, 2, 3];
const MAP_ENTRY: Message = { key: [1, 'text'], value: [2, 'text'] };
const ENVELOPE: Message = { type: [1, { apiVersion: [1, 'text'], kind: [2, 'text'] }], raw: [2, 'bytes'] };

// A real object has at most a few thousand fields that are decoded, as in an Endpoints with 1,000 addresses.
const MAX_FIELDS = 50_000;

type Occurrence = Buffer | number | string;

interface Budget {
  fields: number;
}

/** Returns a string of digits if a number would lose precision. */
function integerIn(reader: protobuf.Reader): number | string {
  const digits = (reader.int64() as { toString(): string }).toString();
  return Number.isSafeInteger(Number(digits)) ? Number(digits) : digits;
}

const wireTypeOf = (type: Field[1]): number => (type === 'integer' ? VARINT : DELIMITED);

function readOccurrence(
  reader: protobuf.Reader,
  wireType: number,
  [name, [, type]]: [string, Field],
): Occurrence {
  if (wireType !== wireTypeOf(type)) throw new Error(`${name} has the wrong type`);
  return type === 'integer' ? integerIn(reader) : (reader.bytes() as Buffer);
}

function valueOf([, type, repeats]: Field, found: Occurrence[], budget: Budget): unknown {
  const one = (value: Occurrence | undefined): unknown => {
    if (!Buffer.isBuffer(value) || type === 'bytes') return value;
    return typeof type === 'string' ? value.toString() : decodeMessage(value, type, budget);
  };
  if (type === 'map') {
    const entries = found.map((entry) => decodeMessage(entry as Buffer, MAP_ENTRY, budget));
    return Object.fromEntries(entries.map(({ key = '', value = '' }) => [key as string, value]));
  }
  if (repeats) return found.map(one);
  // As in Go: the parts of a message that occurs twice are merged, and of other values the last counts.
  return one(typeof type === 'string' ? found.at(-1) : Buffer.concat(found as Buffer[]));
}

function decodeMessage(bytes: Buffer, message: Message, budget: Budget = { fields: MAX_FIELDS }): JsonObject {
  const reader = protobuf.Reader.create(bytes);
  const fields = Object.entries(message);
  const found = new Map<(typeof fields)[number], Occurrence[]>();
  const unread = Buffer.allocUnsafe(bytes.length);
  let unreadLength = 0;
  while (reader.pos < reader.len) {
    const start = reader.pos;
    const tag = reader.uint32();
    const [id, wireType] = [tag >>> 3, tag & 7];
    if (id === 0 || wireType === START_GROUP) throw new Error(`invalid tag at byte ${start}`);
    const known = fields.find(([, field]) => field[0] === id);
    if (!known) {
      reader.skipType(wireType);
      unreadLength += bytes.copy(unread, unreadLength, start, reader.pos);
      continue;
    }
    if (--budget.fields < 0) throw new Error(`it has more than ${MAX_FIELDS} fields to translate`);
    getOrCreate(found, known, () => []).push(readOccurrence(reader, wireType, known));
  }
  if (reader.pos > reader.len) throw new Error('it is cut short');
  const tree: JsonObject = unreadLength > 0 ? { [UNREAD]: unread.toString('base64', 0, unreadLength) } : {};
  for (const [[name, field], occurrences] of found) tree[name] = valueOf(field, occurrences, budget);
  return tree;
}

function writeValue(writer: protobuf.Writer, type: Field[1], value: unknown): void {
  if (type === 'integer') writer.int64(value as number | string);
  else if (type === 'text') writer.string(value as string);
  else if (type === 'bytes') writer.bytes(value as Buffer);
  else writer.bytes(encodeMessage(value as JsonObject, type === 'map' ? MAP_ENTRY : type));
}

function encodeMessage(tree: JsonObject, message: Message): Buffer {
  const writer = protobuf.Writer.create();
  for (const [name, [id, type, repeats]] of Object.entries(message)) {
    const value = tree[name];
    if (value === undefined) continue;
    const entries =
      type === 'map' && Object.entries(value as JsonObject).map(([key, text]) => ({ key, value: text }));
    for (const one of entries || (repeats ? asArray(value) : [value]))
      writeValue(writer.uint32((id << 3) | wireTypeOf(type)), type, one);
  }
  return Buffer.concat([writer.finish(), Buffer.from((tree[UNREAD] as string | undefined) ?? '', 'base64')]);
}

/** Reads a body into the shape that it would have in JSON, as far as the message describes it. */
export function decodeProtobuf(body: Buffer, message: Message): JsonObject {
  if (!body.subarray(0, MAGIC.length).equals(MAGIC)) throw new Error('it does not start with "k8s"');
  const { type, raw } = decodeMessage(body.subarray(MAGIC.length), ENVELOPE);
  if (!Buffer.isBuffer(raw)) throw new Error('it holds no object');
  const { apiVersion, kind } = isJsonObject(type) ? type : ({} as JsonObject);
  return { apiVersion, kind, ...decodeMessage(raw, message) };
}

export function encodeProtobuf(tree: JsonObject, message: Message): Buffer {
  const envelope = {
    type: { apiVersion: tree.apiVersion, kind: tree.kind },
    raw: encodeMessage(tree, message),
  };
  return Buffer.concat([MAGIC, encodeMessage(envelope, ENVELOPE)]);
}
