// Lists that the host itself answers, as the caller: one namespace, Tables, and whatever memory cannot serve.
import { z } from 'zod';
import { hostNamespaceOf } from '../../api/names.js';
import { readList } from '../../kube/list-reader.js';
import type { ApiObject } from '../../kube/objects.js';
import { meetsAll } from '../../kube/selectors.js';
import { isJsonObject, type JsonObject } from '../../util/json-path.js';
import { stringifyJson } from '../../util/json.js';
import type { Exchange } from '../exchange.js';
import type { Chunks } from '../memory/items.js';
import { Refusal } from '../refusals.js';
import { toGroup } from '../view/objects.js';
import { needsSight, withHostSelection, type Selection } from '../view/selection.js';
import { askForRowObjects, rowToGroup, type Row } from '../view/tables.js';
import { hasNamespace, isInGroup } from './presence.js';

// The same from memory and from the host, so that any replica can go on with any list.
const position = z.object({
  version: z.string(),
  /** The host's namespace to go on in, if the resource has namespaces. */
  namespace: z.string().optional(),
  /** The host's name of the last object that was sent. */
  after: z.string().optional(),
  /** The host's own token. */
  token: z.string().optional(),
});
export type Position = z.infer<typeof position>;

export interface Wanted {
  selection: Selection;
  limit: number;
  from?: Position | undefined;
}

export interface Page {
  /** The list's kind and apiVersion, and a Table's columns. */
  head: JsonObject;
  version: string;
  entries: Chunks[];
  next?: Position | undefined;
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

export function tokenOf(next: Position): string {
  return Buffer.from(JSON.stringify(next)).toString('base64url');
}

export function positionIn(token: string): Position {
  try {
    return position.parse(JSON.parse(Buffer.from(token, 'base64url').toString()));
  } catch {
    throw new Refusal(400, 'the continue token is not valid');
  }
}

/** The group's sight of a listed or watched object, if the selection takes it. */
export function selectedSight(
  exchange: Exchange,
  object: ApiObject,
  { labels }: Selection,
): ApiObject | undefined {
  const { view, target } = exchange;
  if (!isJsonObject(object.metadata)) return target.namespace === undefined ? undefined : object;
  const seen = isInGroup(exchange, object.metadata) ? toGroup(object, view) : undefined;
  const unanswered = labels.filter((requirement) => needsSight(requirement, view));
  return meetsAll(seen?.metadata.labels, unanswered) ? seen : undefined;
}

/** A page's items or rows that the group sees, from after a name on. */
export function entriesOf(
  exchange: Exchange,
  page: HostPage,
  selection: Selection,
  after = '',
): JsonObject[] {
  const includeObject = exchange.visit.call.query.get('includeObject');
  const sightOf = (object: ApiObject | null): ApiObject | undefined =>
    object && (after === '' || (object.metadata.name ?? '') > after)
      ? selectedSight(exchange, object, selection)
      : undefined;
  const type = { kind: page.kind.replace(/List$/, ''), apiVersion: page.apiVersion };
  const items = (page.items ?? []).map((item) => sightOf({ ...type, ...item }));
  const rows = (page.rows ?? []).map((row) => {
    const seen = sightOf(row.object);
    return seen && rowToGroup(row, seen, exchange.view, includeObject);
  });
  return [...items, ...rows].filter((entry) => entry !== undefined);
}

type ReadPage = (namespace: string | undefined, paging: Record<string, string>) => Promise<HostPage>;

function pageReader(exchange: Exchange, selection: Selection): ReadPage {
  const base = withHostSelection(exchange.visit.call.query, selection, exchange.view);
  for (const key of [...PAGING_PARAMETERS, ...WATCH_PARAMETERS]) base.delete(key);
  askForRowObjects(base, exchange.view);
  const headers = { accept: exchange.accept };
  return async (namespace, paging) => {
    const query = new URLSearchParams([...base, ...Object.entries(paging)]);
    const path = exchange.path({ namespace });
    const entries: unknown[] = [];
    const body = await exchange.visit.caller.open({ path, query, headers });
    const head = await readList(body, (entry) => entries.push(entry));
    return { ...head, [head.kind === 'Table' ? 'rows' : 'items']: entries } as HostPage;
  };
}

function exactly(version: string): Record<string, string> {
  return version ? { resourceVersion: version, resourceVersionMatch: 'Exact' } : {};
}

function headOf({ metadata, items, rows, ...head }: HostPage): JsonObject {
  return head;
}

/** The group's namespaces from a position on, in the order of the host's keys. */
async function namespacesFrom({ visit, view }: Exchange, from: Position | undefined): Promise<string[]> {
  const keys = (await visit.site.namespaces.allOf(view.group)).map((name) => `${name}/`);
  return keys
    .filter((key) => !from?.namespace || key >= `${from.namespace}/`)
    .sort()
    .map((key) => key.slice(0, -1));
}

/** Where a list starts, and the host's namespaces to read. A list with none still needs its head and version. */
async function planOf(
  exchange: Exchange,
  read: ReadPage,
  from: Position | undefined,
): Promise<[Page, (string | undefined)[]]> {
  const { visit, view, target, address } = exchange;
  const { query } = visit.call;
  const asked = query.get('resourceVersionMatch') === 'Exact' ? query.get('resourceVersion') : undefined;
  const page = { head: {}, version: from?.version ?? asked ?? '', entries: [] };
  const isOneRead =
    target.namespace === undefined
      ? view.scope !== 'namespaced'
      : await hasNamespace(exchange, target.namespace);
  if (isOneRead) return [page, [address.namespace]];
  // The version is fixed first: any namespace that has an object by then is in the later read of namespaces.
  const sample = await read(address.namespace ?? hostNamespaceOf(view.group, 'default'), {
    limit: '1',
    ...exactly(page.version),
  });
  const started = { ...page, head: headOf(sample), version: sample.metadata?.resourceVersion ?? '' };
  return [started, target.namespace === undefined ? await namespacesFrom(exchange, from) : []];
}

export async function listFromHost(exchange: Exchange, { selection, limit, from }: Wanted): Promise<Page> {
  const read = pageReader(exchange, selection);
  const [page, namespaces] = await planOf(exchange, read, from);
  for (const namespace of namespaces) {
    const resumed = from?.namespace === namespace ? from : undefined;
    const after = resumed?.after;
    let token = resumed?.token;
    do {
      const room = limit - page.entries.length;
      if (room <= 0) return { ...page, next: { version: page.version, namespace, after, token } };
      const paging = {
        limit: String(Math.min(PAGE_SIZE, room)),
        ...(token ? { continue: token } : exactly(page.version)),
      };
      const answer = await read(namespace, paging);
      for (const entry of entriesOf(exchange, answer, selection, after))
        page.entries.push([Buffer.from(stringifyJson(entry))]);
      page.head = headOf(answer);
      page.version ||= answer.metadata?.resourceVersion ?? '';
      token = answer.metadata?.continue;
    } while (token);
  }
  return page;
}
