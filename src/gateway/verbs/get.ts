import type { ApiObject } from '../../kube/objects.js';
import type { Exchange } from '../exchange.js';
import { objectIn } from '../host/caller.js';
import { askForRowObjects, rowToGroup, type Row } from '../view/tables.js';

export async function get(exchange: Exchange): Promise<void> {
  const { view, visit } = exchange;
  const query = new URLSearchParams(visit.call.query);
  if (exchange.wantsOtherForm) askForRowObjects(query, view);
  const answer = await exchange.send(undefined, {
    method: 'GET',
    query,
    headers: { accept: exchange.accept },
  });
  const table = exchange.wantsOtherForm && (objectIn(answer) as ApiObject & { rows?: Row[] });
  if (!table || table.kind !== 'Table') {
    exchange.reply(answer);
    return;
  }
  const includeObject = visit.call.query.get('includeObject');
  const rows = (table.rows ?? []).map((row) =>
    rowToGroup(row, exchange.sightOf(row.object), view, includeObject),
  );
  exchange.replyWith(answer, { ...table, rows });
}
