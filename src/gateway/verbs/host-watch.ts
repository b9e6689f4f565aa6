// Watches that are proxied to the host: of one namespace, of Tables, or by a field that the cache lacks.
import { pipeline } from 'node:stream/promises';
import { groupInName } from '../../api/names.js';
import { finishRequest } from '../../kube/http.js';
import { linesOf } from '../../kube/list-watch.js';
import type { ApiObject } from '../../kube/objects.js';
import type { JsonObject } from '../../util/json-path.js';
import { parseJson, stringifyJson } from '../../util/json.js';
import { hostErrorOf, readHostResponse } from '../host/caller.js';
import { hostPathOf } from '../request/call-host.js';
import type { ResourceRequest } from '../request/context.js';
import { statusToGroup } from '../request/translate-response.js';
import { withHostSelection, type Selection } from '../translate/selection.js';
import { includeRowObjects, rowToGroup, type Row } from '../translate/tables.js';
import { JSON_TYPE } from '../wire/bodies.js';
import { projectIfSelected } from './host-list.js';

interface WatchEvent {
  type: string;
  object: ApiObject & { rows?: Row[] | null; columnDefinitions?: unknown };
}

/** Translates the events of one watch. */
class EventTranslator {
  /** The host sends a Table's columns only once, possibly with another group's row. */
  #unsentColumns: unknown;
  /** The shared objects that the client has. When a group drops its claim, the host reports only a modification. */
  readonly #sentShared = new Map<string | undefined, ApiObject>();

  constructor(
    private readonly request: ResourceRequest,
    private readonly selection: Selection,
  ) {}

  async translate({ type, object }: WatchEvent): Promise<JsonObject | undefined> {
    const { view, info } = this.request;
    if (type === 'ERROR') return { type, object: statusToGroup(this.request, object) };
    if (type === 'BOOKMARK' && !object.rows) return { type, object };
    this.#unsentColumns ??= object.columnDefinitions;
    const [row] = object.rows ?? [];
    const event = await this.#project(type, row?.object ?? object);
    if (!event || !row) return event;
    const rows = [rowToGroup(row, event.object, view, info.query.get('includeObject'))];
    const table = { ...object, columnDefinitions: this.#unsentColumns ?? null, rows };
    this.#unsentColumns = undefined;
    return { type: event.type, object: table };
  }

  async #project(
    type: string,
    hostObject: ApiObject,
  ): Promise<{ type: string; object: ApiObject } | undefined> {
    const { view, hostState } = this.request;
    const { name, namespace = '' } = hostObject.metadata;
    if (groupInName(namespace) === view.group && !hostState.namespaces.isResolved(namespace))
      await hostState.namespaces.refresh(namespace);
    const object =
      type === 'BOOKMARK' ? undefined : projectIfSelected(this.request, hostObject, this.selection);
    if (view.scope !== 'shared') return object && { type, object };
    const last = this.#sentShared.get(name);
    if (object && type !== 'DELETED') this.#sentShared.set(name, object);
    else this.#sentShared.delete(name);
    return object ? { type, object } : last && { type: 'DELETED', object: last };
  }
}

function lineOf(event: JsonObject | undefined): string {
  return event ? `${stringifyJson(event)}\n` : '';
}

export async function watchOnHost(request: ResourceRequest, selection: Selection): Promise<void> {
  const { caller, info, response, registerStream } = request;
  const query = withHostSelection(info.query, selection, request.view);
  includeRowObjects(query, request.view);
  if (response.destroyed) return;
  const outgoing = caller.start({ path: hostPathOf(request), query, headers: { accept: request.accept } });
  response.once('close', () => outgoing.destroy());
  const upstream = await finishRequest(outgoing);
  if (upstream.statusCode !== 200) throw hostErrorOf(await readHostResponse(upstream));
  response.writeHead(200, { 'content-type': JSON_TYPE }).flushHeaders();
  registerStream(() => outgoing.destroy());
  const translator = new EventTranslator(request, selection);
  async function* events(): AsyncGenerator<string> {
    try {
      for await (const lines of linesOf(upstream)) {
        for (const line of lines) yield lineOf(await translator.translate(parseJson(line) as WatchEvent));
      }
    } catch {
      // Whatever ended the host's watch, the client resumes from the last event that it received.
    }
  }
  pipeline(events, response).catch(() => response.destroy());
}
