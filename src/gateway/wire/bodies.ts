// Reads and parses request bodies in JSON, YAML and protobuf.
import type { IncomingMessage } from 'node:http';
import { parseYaml } from '../../util/yaml.js';
import { ApiError } from '../../kube/errors.js';
import type { ApiObject } from '../../kube/objects.js';
import { parseUntrustedJson } from '../../kube/request-json.js';
import { messageOf } from '../../util/errors.js';
import { isJsonObject, withoutKeys, type JsonObject } from '../../util/json-path.js';
import { parseJson, stringifyJson } from '../../util/json.js';
import { readBody } from '../../util/read-body.js';
import { badRequest, GatewayError } from '../errors.js';
import { decodeProtobuf, encodeProtobuf, type Message } from './protobuf.js';

export const JSON_TYPE = 'application/json';
export const APPLY_TYPE = 'application/apply-patch+yaml';
export const JSON_PATCH_TYPE = 'application/json-patch+json';
export const MERGE_PATCH_TYPE = 'application/merge-patch+json';
export const STRATEGIC_PATCH_TYPE = 'application/strategic-merge-patch+json';
const PROTOBUF_TYPE = 'application/vnd.kubernetes.protobuf';

// An API server's own limit.
const MAX_BODY_BYTES = 3 * 2 ** 20;
// YAML is parsed much more slowly than JSON. kubectl and client-go send JSON, for apply too.
const MAX_YAML_BYTES = 128 * 2 ** 10;
// The deepest real objects, CRDs with nested pod templates, stay below 100.
const MAX_DEPTH = 256;
const JSON_LIMITS = { maxDepth: MAX_DEPTH, maxValues: 500_000 };

export interface Payload {
  type: string;
  bytes: Buffer;
}

/** A request's body, and how to send the host a changed one in the same format. */
export interface Body<T = unknown> {
  value: T;
  encode: (value: unknown) => Payload;
}

export function jsonPayload(value: unknown, type = JSON_TYPE): Payload {
  return { type, bytes: Buffer.from(stringifyJson(value)) };
}

function checkSize(bytes: number): void {
  if (bytes > MAX_BODY_BYTES) throw new GatewayError(413, `the body is larger than ${MAX_BODY_BYTES} bytes`);
}

export async function readPayload(incoming: IncomingMessage): Promise<Payload> {
  const type = incoming.headers['content-type']?.split(';')[0]?.trim().toLowerCase() || JSON_TYPE;
  checkSize(Number(incoming.headers['content-length']));
  try {
    return { type, bytes: await readBody(incoming, checkSize) };
  } catch (error) {
    throw error instanceof GatewayError ? error : badRequest('the body was cut short');
  }
}

export function checkDepth(value: unknown, depth = 1): void {
  if (typeof value !== 'object' || value === null) return;
  if (depth > MAX_DEPTH) throw badRequest(`the body is nested deeper than ${MAX_DEPTH} levels`);
  for (const child of Object.values(value)) checkDepth(child, depth + 1);
}

function fromYaml(bytes: Buffer): unknown {
  try {
    return parseUntrustedJson(bytes.toString(), JSON_LIMITS);
  } catch {
    if (bytes.length > MAX_YAML_BYTES)
      throw new GatewayError(413, `a YAML body is limited to ${MAX_YAML_BYTES} bytes; send JSON`);
  }
  // The round trip gives each alias a copy of its own.
  return parseJson(stringifyJson(parseYaml(bytes.toString(), MAX_DEPTH)));
}

function decode({ type, bytes }: Payload, message: Message): Body {
  switch (type) {
    case PROTOBUF_TYPE:
      return {
        value: decodeProtobuf(bytes, message),
        encode: (value) => ({ type, bytes: encodeProtobuf(value as JsonObject, message) }),
      };
    case 'application/yaml':
      return { value: fromYaml(bytes), encode: (value) => jsonPayload(value) };
    case APPLY_TYPE:
      return { value: fromYaml(bytes), encode: (value) => jsonPayload(value, type) };
    case JSON_TYPE:
    case JSON_PATCH_TYPE:
    case MERGE_PATCH_TYPE:
    case STRATEGIC_PATCH_TYPE:
      return {
        value: parseUntrustedJson(bytes.toString(), JSON_LIMITS),
        encode: (value) => jsonPayload(value, type),
      };
    default:
      throw new GatewayError(415, `the content type ${type} is not supported; send JSON, YAML or protobuf`);
  }
}

export function parseBody(payload: Payload, message: Message): Body {
  try {
    return decode(payload, message);
  } catch (error) {
    if (error instanceof ApiError) throw new GatewayError(error.code, error.message);
    throw badRequest(`the body cannot be read as ${payload.type}: ${messageOf(error).slice(0, 300)}`);
  }
}

/** Checks only what translation relies on. The host validates the rest. */
export function asObject(value: unknown): ApiObject {
  const given = isJsonObject(value) ? (value.metadata ?? {}) : undefined;
  if (!isJsonObject(value) || !isJsonObject(given))
    throw badRequest('the body, and its metadata, must be an object');
  const metadata = withoutKeys(given, (key) => given[key] === null || given[key] === '');
  for (const key of ['name', 'generateName', 'namespace', 'resourceVersion', 'uid'])
    if (typeof (metadata[key] ?? '') !== 'string') throw badRequest(`metadata.${key} must be a string`);
  for (const key of ['labels', 'annotations']) {
    const entries = metadata[key] ?? {};
    if (!isJsonObject(entries) || Object.values(entries).some((it) => typeof it !== 'string' && it !== null))
      throw badRequest(`metadata.${key} must be an object of strings`);
  }
  return { ...value, metadata };
}
