import type { Readable } from 'node:stream';
import { asArray, type JsonObject } from '../util/json-path.js';
import { JsonSplitter } from '../util/json-splitter.js';
import { parseJson } from '../util/json.js';

// An ordinary page is below this size, and is parsed in one call, which is faster than splitting it.
const BATCH_LENGTH = 4 * 2 ** 20;

/** Passes on a List's items or a Table's rows as they arrive, and returns the other fields. */
export async function readList(body: Readable, onEntry: (entry: unknown) => void): Promise<JsonObject> {
  const splitter = new JsonSplitter();
  let [batch, isSplit] = ['', false];
  let head: JsonObject | undefined;
  const takeDocument = (text: string): void => {
    const { items, rows, ...rest } = parseJson(text) as JsonObject;
    asArray(items ?? rows).forEach(onEntry);
    head = rest;
  };
  const split = (): void => {
    for (const { part, text } of splitter.push(batch)) {
      if (part === 'items') asArray(parseJson(text)).forEach(onEntry);
      else takeDocument(text);
    }
    batch = '';
  };
  for await (const chunk of body.setEncoding('utf8') as AsyncIterable<string>) {
    batch += chunk;
    if (batch.length < BATCH_LENGTH) continue;
    isSplit = true;
    split();
  }
  if (isSplit) split();
  else takeDocument(batch);
  if (!head) throw new Error('the list was cut short');
  return head;
}
