// A watch that the host itself serves to the caller: of one namespace, of Tables, or by a field that is not kept.
import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import { pipeline } from 'node:stream/promises';
import { groupInName } from '../../api/names.js';
import { linesOf } from '../../kube/list-watch.js';
import type { ApiObject } from '../../kube/objects.js';
import type { JsonObject } from '../../util/json-path.js';
import { parseJson, stringifyJson } from '../../util/json.js';
import type { Exchange } from '../exchange.js';
import { readAnswer, refusalIn } from '../host/caller.js';
import { withHostSelection, type Selection } from '../view/selection.js';
import { askForRowObjects, rowToGroup, type Row } from '../view/tables.js';
import { JSON_TYPE } from '../wire/bodies.js';
import { selectedSight } from './host-list.js';

interface WatchEvent {
  type: string;
  object: ApiObject & { rows?: Row[] | null; columnDefinitions?: unknown };
}

function translator(
  exchange: Exchange,
  selection: Selection,
): (event: WatchEvent) => Promise<JsonObject | undefined> {
  const { view, visit } = exchange;
  const { namespaces } = visit.site;
  // The host sends a Table's columns once, maybe with another group's row.
  let unsentColumns: unknown;
  // A claim comes and goes while the host's object is only modified.
  const shown = new Map<string | undefined, ApiObject>();

  function sharedSight(
    type: string,
    name: string | undefined,
    seen: ApiObject | undefined,
  ): [string, ApiObject | undefined] {
    const last = shown.get(name);
    if (seen && type !== 'DELETED') shown.set(name, seen);
    else shown.delete(name);
    return seen ? [type, seen] : ['DELETED', last];
  }

  return async ({ type, object }) => {
    if (type === 'ERROR') return { type, object: exchange.statusToGroup(object) };
    if (type === 'BOOKMARK' && !object.rows) return { type, object };
    unsentColumns ??= object.columnDefinitions;
    const [row] = object.rows ?? [];
    const subject = row?.object ?? object;
    const { name, namespace = '' } = subject.metadata;
    if (groupInName(namespace) === view.group && !namespaces.isSettled(namespace))
      await namespaces.refresh(namespace);
    const selected = type === 'BOOKMARK' ? undefined : selectedSight(exchange, subject, selection);
    const [seenType, seen] = view.scope === 'shared' ? sharedSight(type, name, selected) : [type, selected];
    if (!seen || !row) return seen && { type: seenType, object: seen };
    const rows = [rowToGroup(row, seen, view, visit.call.query.get('includeObject'))];
    const table = { ...object, columnDefinitions: unsentColumns ?? null, rows };
    unsentColumns = undefined;
    return { type: seenType, object: table };
  };
}

function lineOf(event: JsonObject | undefined): string {
  return event ? `${stringifyJson(event)}\n` : '';
}

export async function watchOnHost(exchange: Exchange, selection: Selection): Promise<void> {
  const { caller, call, response, onEnd } = exchange.visit;
  const query = withHostSelection(call.query, selection, exchange.view);
  askForRowObjects(query, exchange.view);
  if (response.destroyed) return;
  const outgoing = caller.start({ path: exchange.path(), query, headers: { accept: exchange.accept } });
  response.once('close', () => outgoing.destroy());
  const [upstream] = (await once(outgoing.on('error', () => undefined).end(), 'response')) as [
    IncomingMessage,
  ];
  if (upstream.statusCode !== 200) throw refusalIn(await readAnswer(upstream));
  response.writeHead(200, { 'content-type': JSON_TYPE }).flushHeaders();
  onEnd(() => outgoing.destroy());
  const translate = translator(exchange, selection);
  async function* events(): AsyncGenerator<string> {
    try {
      for await (const lines of linesOf(upstream)) {
        for (const line of lines) yield lineOf(await translate(parseJson(line) as WatchEvent));
      }
    } catch {
      // However the host's watch ends, the client resumes from the last event that it got.
    }
  }
  pipeline(events, response).catch(() => response.destroy());
}
