// Calls the hooks as Karmada does, but in this process, and applies their patches.
import { readFileSync } from 'node:fs';
import jsonPatch from 'fast-json-patch';
import { parseFields } from '../../src/interpreter/fields.js';
import { hookFor } from '../../src/interpreter/interpret.js';
import { requestSchema } from '../../src/interpreter/protocol.js';
import { parseJson, stringifyJson } from '../../src/util/json.js';

export const NOW = '2027-03-01T10:00:00Z';
export const LATER = '2027-03-01T11:00:00Z';

type Json = ReturnType<typeof JSON.parse>;

const jsonRoundTrip = (value): Json => parseJson(stringifyJson(value));

/** Calls that Karmada 1.18.2 made, each with its built-in interpreter's answer. */
export const recorded: { request: Json; builtin: Json }[] = readFileSync(
  new URL('../fixtures/interpreter.jsonl', import.meta.url),
  'utf8',
)
  .trim()
  .split('\n')
  .map((line) => JSON.parse(line));

export function requestFor(operation: string, object, more = {}) {
  const [version, group = ''] = object.apiVersion.split('/').reverse();
  const kind = { group, version, kind: object.kind };
  return { uid: 'call-1', kind, name: object.metadata?.name, operation, object, replicas: 0, ...more };
}

export const envelope = (request) =>
  stringifyJson({ apiVersion: 'config.karmada.io/v1alpha1', kind: 'ResourceInterpreterContext', request });

export function callHandler(sent, now = NOW): Json {
  const request = parseFields(requestSchema, jsonRoundTrip(sent), 'request');
  return jsonRoundTrip(hookFor(request)(request, () => now));
}

export function patched(object, { patch }: { patch?: string }): Json {
  const operations = patch ? (parseJson(Buffer.from(patch, 'base64').toString()) as Json) : [];
  return jsonPatch.applyPatch(jsonRoundTrip(object), operations).newDocument;
}

export const call = (operation: string, object, more = {}) =>
  callHandler(requestFor(operation, object, more));

export const retain = (object, observedObject) => patched(object, call('Retain', object, { observedObject }));

export const isHealthy = (object) => call('InterpretHealth', object).healthy;

/** A member's object, as Karmada passes it on to AggregateStatus. */
export function itemOf(clusterName: string, member) {
  const status =
    member.kind === 'PersistentVolumeClaim' ? member.status : call('InterpretStatus', member).rawStatus;
  return { clusterName, status, applied: true, health: isHealthy(member) ? 'Healthy' : 'Unhealthy' };
}

/** The template with the status that these items merge to. */
export function merge(template, aggregatedStatus, now = NOW) {
  return patched(template, callHandler(requestFor('AggregateStatus', template, { aggregatedStatus }), now));
}

export const conditionOf = (object, type: string) => object.status.conditions?.find((it) => it.type === type);

/** Each condition as `<status> <reason>`, by type. */
export const verdictsOf = (object): Record<string, string> =>
  Object.fromEntries((object.status.conditions ?? []).map((it) => [it.type, `${it.status} ${it.reason}`]));
