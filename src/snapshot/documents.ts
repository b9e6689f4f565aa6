import { createReadStream } from 'node:fs';
import yaml from 'js-yaml';
import { messageOf } from '../util/errors.js';
import { isJsonObject } from '../util/json-path.js';
import { JsonSplitter, type Piece, type Splitter } from '../util/json-splitter.js';
import { YamlSplitter } from './yaml-splitter.js';

export type Document = Record<string, unknown>;

// Times stay text, as in JSON, and `<<` merges.
const SCHEMA = yaml.CORE_SCHEMA.extend({
  implicit: [(yaml as unknown as { types: { merge: yaml.Type } }).types.merge],
});

/** Turns pieces into objects, and opens Lists. */
class Reader {
  /** A List's later items can refer to anchors in its earlier ones. */
  #anchors: object = Object.create(null) as object;
  /** The items of a list such as PodList have no kind of their own, and its kind is read after them. */
  #kindless: Document[] = [];

  constructor(private readonly take: (object: Document) => void) {}

  read(piece: Piece): void {
    for (const value of this.#parse(piece)) this.#open(value, piece);
    if (piece.part === 'items') return;
    this.#anchors = Object.create(null) as object;
    if (this.#kindless.length > 0) throw new Error(`the document at line ${piece.line}: kind: is required`);
  }

  #open(value: unknown, piece: Piece): void {
    if (value === null || value === undefined) return;
    if (Array.isArray(value) && value.every(isJsonObject)) {
      value.forEach((item) => this.#open(item, piece));
      return;
    }
    if (!isJsonObject(value))
      throw new Error(`the document at line ${piece.line} is not a Kubernetes object`);
    const { kind, apiVersion, items } = value;
    if (typeof kind !== 'string') return void this.#kindless.push(value);
    if (!kind.endsWith('List') || !('items' in value)) {
      this.take(value);
      return;
    }
    this.#open(items, piece);
    if (kind === 'List') return;
    for (const item of this.#kindless.splice(0)) this.take({ apiVersion, ...item, kind: kind.slice(0, -4) });
  }

  #parse({ text, line }: Piece): unknown[] {
    try {
      if (/^\s*[[{]/.test(text)) return [JSON.parse(text)];
    } catch {
      // It may still be YAML, whose errors also say where they are.
    }
    const listener = (_event: string, state: object): void =>
      void Object.assign(state, { anchorMap: this.#anchors });
    try {
      return yaml.loadAll(text, null, { schema: SCHEMA, ...(/[\s[,][&*]\w/.test(text) && { listener }) });
    } catch (cause) {
      if (!(cause instanceof yaml.YAMLException)) throw cause;
      throw new Error(`line ${line + ((cause.mark as yaml.Mark | undefined)?.line ?? 0)}: ${cause.reason}`, {
        cause,
      });
    }
  }
}

export function nameOfFile(file: string): string {
  return file === '-' ? 'standard input' : file;
}

/** Tells `take` of each object in a YAML or JSON file, or with `-` in standard input. Errors name the file. */
export async function readDocuments(file: string, take: (object: Document) => void): Promise<void> {
  const reader = new Reader(take);
  const decoder = new TextDecoder();
  let splitter: Splitter | undefined;
  try {
    for await (const bytes of file === '-' ? process.stdin : createReadStream(file)) {
      const text = decoder.decode(bytes as Buffer, { stream: true });
      splitter ??= /^\s*[[{]/.test(text) ? new JsonSplitter() : new YamlSplitter();
      for (const piece of splitter.push(text)) reader.read(piece);
    }
    for (const piece of splitter?.end() ?? []) reader.read(piece);
  } catch (cause) {
    throw new Error(`${nameOfFile(file)}: ${messageOf(cause)}`, { cause });
  }
}
