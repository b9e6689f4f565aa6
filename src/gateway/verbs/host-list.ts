// Lists that are read from the host with the caller's credentials: one namespace, Tables, and whatever the cache cannot
// serve.
import { z } from 'zod';
import { hostNamespaceOf } from '../../api/names.js';
import { readList } from '../../kube/list-reader.js';
import type { ApiObject } from '../../kube/objects.js';
import { meetsAll } from '../../kube/selectors.js';
import { isJsonObject, type JsonObject } from '../../util/json-path.js';
import { stringifyJson } from '../../util/json.js';
import type { Chunks } from '../cache/cached-object.js';
import { badRequest } from '../errors.js';
import { hostPathOf } from '../request/call-host.js';
import type { ResourceRequest } from '../request/context.js';
import { hasNamespace, isInGroup } from '../request/membership.js';
import { toGroup } from '../translate/objects.js';
import { needsProjection, withHostSelection, type Selection } from '../translate/selection.js';
import { includeRowObjects, rowToGroup, type Row } from '../translate/tables.js';

// The content of a continue token. The cache and the host use one format, so that any replica can continue any list.
const position = z.object({
  version: z.string(),
  /** The host's namespace to continue in, if the resource is namespaced. */
  namespace: z.string().optional(),
  /** The host's name of the last object that was sent. */
  after: z.string().optional(),
  /** The host's own continue token. */
  token: z.string().optional(),
});
export type ListPosition = z.infer<typeof position>;

export interface ListRequest {
  selection: Selection;
  limit: number;
  from?: ListPosition | undefined;
}

export interface Page {
  /** The list's kind and apiVersion, and a Table's columns. */
  head: JsonObject;
  version: string;
  entries: Chunks[];
  next?: ListPosition | undefined;
}

export interface HostPage extends JsonObject {
  kind: string;
  apiVersion: string;
  metadata?: { resourceVersion?: string; continue?: string };
  items?: ApiObject[] | null;
  rows?: Row[] | null;
}

// Small enough to translate without holding up other work.
const PAGE_SIZE = 250;
const PAGING_PARAMETERS = ['limit', 'continue', 'resourceVersion', 'resourceVersionMatch'];
const WATCH_PARAMETERS = ['watch', 'sendInitialEvents', 'allowWatchBookmarks'];

export function formatContinueToken(next: ListPosition): string {
  return Buffer.from(JSON.stringify(next)).toString('base64url');
}

export function parseContinueToken(token: string): ListPosition {
  try {
    return position.parse(JSON.parse(Buffer.from(token, 'base64url').toString()));
  } catch {
    throw badRequest('the continue token is not valid');
  }
}

/** A listed or watched object as the group sees it. Undefined if the group does not see it, or has not selected it. */
export function projectIfSelected(
  request: ResourceRequest,
  object: ApiObject,
  { labels }: Selection,
): ApiObject | undefined {
  const { view, target } = request;
  if (!isJsonObject(object.metadata)) return target.namespace === undefined ? undefined : object;
  const projected = isInGroup(request, object.metadata) ? toGroup(object, view) : undefined;
  const localRequirements = labels.filter((requirement) => needsProjection(requirement, view));
  return meetsAll(projected?.metadata.labels, localRequirements) ? projected : undefined;
}

/** The items or rows of a page that the group sees, and whose names sort after `after`. */
export function entriesOf(
  request: ResourceRequest,
  page: HostPage,
  selection: Selection,
  after = '',
): JsonObject[] {
  const includeObject = request.info.query.get('includeObject');
  const project = (object: ApiObject | null): ApiObject | undefined =>
    object && (after === '' || (object.metadata.name ?? '') > after)
      ? projectIfSelected(request, object, selection)
      : undefined;
  const type = { kind: page.kind.replace(/List$/, ''), apiVersion: page.apiVersion };
  const items = (page.items ?? []).map((item) => project({ ...type, ...item }));
  const rows = (page.rows ?? []).map((row) => {
    const projected = project(row.object);
    return projected && rowToGroup(row, projected, request.view, includeObject);
  });
  return [...items, ...rows].filter((entry) => entry !== undefined);
}

type ReadPage = (namespace: string | undefined, paging: Record<string, string>) => Promise<HostPage>;

function pageReader(request: ResourceRequest, selection: Selection): ReadPage {
  const base = withHostSelection(request.info.query, selection, request.view);
  for (const key of [...PAGING_PARAMETERS, ...WATCH_PARAMETERS]) base.delete(key);
  includeRowObjects(base, request.view);
  const headers = { accept: request.accept };
  return async (namespace, paging) => {
    const query = new URLSearchParams([...base, ...Object.entries(paging)]);
    const path = hostPathOf(request, { namespace });
    const entries: unknown[] = [];
    const body = await request.caller.open({ path, query, headers });
    const head = await readList(body, (entry) => entries.push(entry));
    return { ...head, [head.kind === 'Table' ? 'rows' : 'items']: entries } as HostPage;
  };
}

function atExactVersion(version: string): Record<string, string> {
  return version ? { resourceVersion: version, resourceVersionMatch: 'Exact' } : {};
}

function headOf({ metadata, items, rows, ...head }: HostPage): JsonObject {
  return head;
}

/** The group's namespaces from a position on, in the order of the host's keys. */
async function namespacesFrom(
  { hostState, view }: ResourceRequest,
  from: ListPosition | undefined,
): Promise<string[]> {
  const keys = (await hostState.namespaces.listFor(view.group)).map((name) => `${name}/`);
  return keys
    .filter((key) => !from?.namespace || key >= `${from.namespace}/`)
    .sort()
    .map((key) => key.slice(0, -1));
}

/**
 * An empty page, and the host's namespaces to fill it from. A list with no namespaces still needs a head and a version.
 */
async function planList(
  request: ResourceRequest,
  read: ReadPage,
  from: ListPosition | undefined,
): Promise<[Page, (string | undefined)[]]> {
  const { info, view, target, address } = request;
  const { query } = info;
  const requested = query.get('resourceVersionMatch') === 'Exact' ? query.get('resourceVersion') : undefined;
  const page = { head: {}, version: from?.version ?? requested ?? '', entries: [] };
  const isOneRead =
    target.namespace === undefined
      ? view.scope !== 'namespaced'
      : await hasNamespace(request, target.namespace);
  if (isOneRead) return [page, [address.namespace]];
  // The version is read first, so the later list of namespaces includes every one that has an object at that version.
  const sample = await read(address.namespace ?? hostNamespaceOf(view.group, 'default'), {
    limit: '1',
    ...atExactVersion(page.version),
  });
  const started = { ...page, head: headOf(sample), version: sample.metadata?.resourceVersion ?? '' };
  return [started, target.namespace === undefined ? await namespacesFrom(request, from) : []];
}

function appendTo(page: Page, hostPage: HostPage, entries: JsonObject[]): void {
  for (const entry of entries) page.entries.push([Buffer.from(stringifyJson(entry))]);
  page.head = headOf(hostPage);
  page.version ||= hostPage.metadata?.resourceVersion ?? '';
}

export async function listFromHost(
  request: ResourceRequest,
  { selection, limit, from }: ListRequest,
): Promise<Page> {
  const read = pageReader(request, selection);
  const [page, namespaces] = await planList(request, read, from);
  for (const namespace of namespaces) {
    const resumed = from?.namespace === namespace ? from : undefined;
    const after = resumed?.after;
    let token = resumed?.token;
    do {
      const remaining = limit - page.entries.length;
      if (remaining <= 0) return { ...page, next: { version: page.version, namespace, after, token } };
      const hostPage = await read(namespace, {
        limit: String(Math.min(PAGE_SIZE, remaining)),
        ...(token ? { continue: token } : atExactVersion(page.version)),
      });
      appendTo(page, hostPage, entriesOf(request, hostPage, selection, after));
      token = hostPage.metadata?.continue;
    } while (token);
  }
  return page;
}
