import type { Exchange } from '../exchange.js';
import { parseAnswer } from '../host/caller.js';
import { askForRowObjects, rowToGroup, type Row } from '../view/tables.js';
import { isTree, type ApiObject } from '../view/tree.js';
import { toGroup } from '../view/objects.js';

export async function get(exchange: Exchange): Promise<void> {
  const { view, visit } = exchange;
  const query = new URLSearchParams(visit.call.query);
  if (exchange.wantsOtherForm) askForRowObjects(query, view);
  const answer = await exchange.send(undefined, {
    method: 'GET',
    query,
    headers: { accept: exchange.accept },
  });
  const table = exchange.wantsOtherForm && (parseAnswer(answer) as ApiObject & { rows?: Row[] });
  if (!table || table.kind !== 'Table') {
    exchange.reply(answer);
    return;
  }
  const rows = (table.rows ?? []).map((row) => {
    const seen = isTree(row.object) ? toGroup(row.object, view) : undefined;
    if (!seen) throw exchange.notFound();
    return rowToGroup(row, seen, view, visit.call.query.get('includeObject'));
  });
  exchange.replyWith(answer, { ...table, rows });
}
