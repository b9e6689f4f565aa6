// Parses a request's method and URL. The host only gets paths that are rebuilt from the result, never the original.
import { nameSelector } from '../../kube/selector-text.js';
import { badRequest, GatewayError, noSuchPath } from '../errors.js';
import { booleanIn } from './query.js';

export type Verb = 'get' | 'list' | 'watch' | 'create' | 'update' | 'patch' | 'delete' | 'deletecollection';

export interface Target {
  apiVersion: string;
  apiGroup: string;
  plural: string;
  /** As kubectl names it: `pods`, `deployments.apps`. */
  resource: string;
  namespace?: string | undefined;
  name?: string | undefined;
  subresource?: string | undefined;
  /** What follows the subresource, such as a proxied path. */
  tail: string[];
}

export interface RequestInfo {
  group: string;
  verb: Verb;
  /** The path below the group's address. */
  segments: string[];
  endsInSlash: boolean;
  query: URLSearchParams;
  /** Absent for discovery, health and the like. */
  target?: Target | undefined;
}

const DNS_LABEL = /^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/;
const REPEATABLE = new Set(['command', 'ports', 'exclude']);
const NAMESPACE_SUBRESOURCES = new Set(['status', 'finalize']);
const VERBS = new Map<string, [named: Verb, unnamed: Verb]>([
  ['GET', ['get', 'list']],
  ['HEAD', ['get', 'list']],
  ['OPTIONS', ['get', 'list']],
  ['POST', ['create', 'create']],
  ['PUT', ['update', 'update']],
  ['PATCH', ['patch', 'patch']],
  ['DELETE', ['delete', 'deletecollection']],
]);

export function isDnsLabel(text: string): boolean {
  return DNS_LABEL.test(text);
}

export function checkSegment(segment: string): string {
  // The host decodes a path before it splits it, so an encoded slash would be a real one there.
  if (segment === '' || segment === '.' || segment === '..' || /[/\0]|\p{Surrogate}/u.test(segment))
    throw badRequest(`${JSON.stringify(segment)} cannot be a name, or part of a path`);
  return segment;
}

function decodeSegment(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    throw badRequest('the path has a broken percent-escape');
  }
}

function targetOf(apiVersion: string[], rest: string[]): Target {
  const isInNamespace =
    rest[0] === 'namespaces' && rest[2] !== undefined && !NAMESPACE_SUBRESOURCES.has(rest[2]);
  const [plural = '', name, subresource, ...tail] = isInNamespace ? rest.slice(2) : rest;
  const apiGroup = apiVersion.length === 2 ? (apiVersion[0] ?? '') : '';
  const resource = apiGroup ? `${plural}.${apiGroup}` : plural;
  const namespace = isInNamespace ? rest[1] : undefined;
  if (namespace !== undefined && !isDnsLabel(namespace))
    throw badRequest(`${JSON.stringify(namespace)} is not a namespace's name`);
  return { apiVersion: apiVersion.join('/'), apiGroup, plural, resource, namespace, name, subresource, tail };
}

function checkQuery(query: URLSearchParams): void {
  const keys = new Set<string>();
  for (const key of query.keys()) {
    if (keys.has(key) && !REPEATABLE.has(key)) throw badRequest(`the query parameter ${key} is given twice`);
    keys.add(key);
  }
}

/** Turns the deprecated form of a watch, /api/v1/watch/pods/web, into the usual one. */
function fromLegacyWatch(info: RequestInfo, target: Target): RequestInfo {
  const { name, subresource } = target;
  if (info.verb !== 'get' || subresource !== undefined) throw noSuchPath();
  info.query.set('watch', 'true');
  if (name !== undefined) info.query.set('fieldSelector', nameSelector(name));
  return { ...info, verb: 'watch', target: { ...target, name: undefined } };
}

function parseUrl(url: string): Omit<RequestInfo, 'verb' | 'target'> {
  const queryAt = url.includes('?') ? url.indexOf('?') : url.length;
  const path = url.slice(0, queryAt);
  const endsInSlash = path.endsWith('/');
  const [root, ...parts] = (endsInSlash ? path.slice(0, -1) : path).split('/');
  const [groups, group, ...segments] = parts.map((part) => checkSegment(decodeSegment(part)));
  if (root !== '' || groups !== 'groups' || group === undefined)
    throw new GatewayError(404, "a group's address is /groups/<name>");
  return { group, segments, endsInSlash, query: new URLSearchParams(url.slice(queryAt)) };
}

function parseResourcePath(segments: string[]): { target: Target | undefined; isLegacyWatch: boolean } {
  const restAt = segments[0] === 'api' ? 2 : segments[0] === 'apis' ? 3 : Infinity;
  const isLegacyWatch = segments[restAt] === 'watch';
  const rest = segments.slice(isLegacyWatch ? restAt + 1 : restAt);
  return { target: rest.length > 0 ? targetOf(segments.slice(1, restAt), rest) : undefined, isLegacyWatch };
}

export function parseRequestInfo(method: string, url: string): RequestInfo {
  const parsed = parseUrl(url);
  const verbs = VERBS.get(method);
  if (!verbs) throw new GatewayError(405, `the method ${method} is not allowed`);
  const [objectVerb, collectionVerb] = verbs;
  const info = { ...parsed, verb: objectVerb };
  const { target, isLegacyWatch } = parseResourcePath(info.segments);
  // A proxied query belongs to the application.
  if (target?.subresource !== 'proxy') checkQuery(info.query);
  if (!target) return info;
  if (isLegacyWatch) return fromLegacyWatch(info, target);
  const verb = target.name === undefined ? collectionVerb : objectVerb;
  return { ...info, target, verb: verb === 'list' && booleanIn(info.query, 'watch') ? 'watch' : verb };
}
