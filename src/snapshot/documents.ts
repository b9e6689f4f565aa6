// Streams the Kubernetes objects in a YAML or JSON file.
import { createReadStream } from 'node:fs';
import { messageOf } from '../util/errors.js';
import { isJsonObject, type JsonObject } from '../util/json-path.js';
import { JsonSplitter, type Piece, type Splitter } from '../util/json-splitter.js';
import { PieceParser, STARTS_AS_JSON } from './piece-parser.js';
import { YamlSplitter } from './yaml-splitter.js';

type ObjectHandler = (object: JsonObject) => void;

/** Turns pieces into objects, and replaces each List by its items. */
class ObjectReader {
  readonly #parser = new PieceParser();
  /** The items of a list such as PodList have no kind of their own, and the list's kind is read after them. */
  readonly #itemsWithoutKind: JsonObject[] = [];

  constructor(private readonly onObject: ObjectHandler) {}

  read(piece: Piece): void {
    for (const value of this.#parser.parse(piece)) this.#unwrap(value, piece.line);
    if (piece.part === 'document' && this.#itemsWithoutKind.length > 0)
      throw new Error(`the document at line ${piece.line}: kind: is required`);
  }

  #unwrap(value: unknown, line: number): void {
    if (value === null || value === undefined) return;
    if (isJsonObject(value)) this.#unwrapObject(value, line);
    else if (Array.isArray(value) && value.every(isJsonObject))
      for (const item of value) this.#unwrapObject(item, line);
    else throw new Error(`the document at line ${line} is not a Kubernetes object`);
  }

  #unwrapObject(object: JsonObject, line: number): void {
    const { kind, apiVersion, items } = object;
    if (typeof kind !== 'string') {
      this.#itemsWithoutKind.push(object);
    } else if (kind.endsWith('List') && 'items' in object) {
      this.#unwrap(items, line);
      if (kind === 'List') return;
      for (const item of this.#itemsWithoutKind.splice(0))
        this.onObject({ apiVersion, ...item, kind: kind.slice(0, -'List'.length) });
    } else {
      this.onObject(object);
    }
  }
}

export function nameOfFile(file: string): string {
  return file === '-' ? 'standard input' : file;
}

/** Calls `onObject` for each object in a file, or with `-` in standard input. Errors name the file. */
export async function readDocuments(file: string, onObject: ObjectHandler): Promise<void> {
  const reader = new ObjectReader(onObject);
  const decoder = new TextDecoder();
  let splitter: Splitter | undefined;
  try {
    for await (const bytes of file === '-' ? process.stdin : createReadStream(file)) {
      const text = decoder.decode(bytes as Buffer, { stream: true });
      splitter ??= STARTS_AS_JSON.test(text) ? new JsonSplitter() : new YamlSplitter();
      for (const piece of splitter.push(text)) reader.read(piece);
    }
    for (const piece of splitter?.end() ?? []) reader.read(piece);
  } catch (cause) {
    throw new Error(`${nameOfFile(file)}: ${messageOf(cause)}`, { cause });
  }
}
