// Cuts JSON text into pieces that a parser can take one at a time, so that a List of 100,000 pods is never
// in memory whole. Only the boundaries are found here: JSON.parse on the pieces is faster than a streaming parser.

export interface Piece {
  text: string;
  /** Its first line in the text, from 1. */
  line: number;
  /** `items` is a sequence of a List's items. The rest of that List follows as a `document`. */
  part: 'document' | 'items';
}

export interface Splitter {
  push(text: string): Piece[];
  end(): Piece[];
}

// An API server stores no object above 3 MiB.
const MAX_OBJECT_LENGTH = 32 * 1024 * 1024;

export function checkLength(text: string, line: number): void {
  if (text.length > MAX_OBJECT_LENGTH) throw new Error(`line ${line}: an object is longer than 32 MiB`);
}

// A whole string, or the start of one that the text ends in; a bracket; a line's end.
const JSON_TOKEN = /"[^"\\\n]*(?:\\.[^"\\\n]*)*(?:"|\\?$)|[{}[\]\n]/g;

const LIST_KEYS = ['"items"', '"rows"'];

/** Splits between top-level values, and between the objects in a top-level array, a List or a Table. */
export class JsonSplitter implements Splitter {
  #rest = '';
  #line = 1;
  #depth = 0;
  #lastString = '';
  /** The depth at which a List's items lie, while inside them. */
  #itemDepth: number | undefined;
  #document: Piece = { text: '', line: 1, part: 'document' };
  #item: Piece | undefined;

  push(chunk: string): Piece[] {
    const text = this.#rest + chunk;
    const pieces: Piece[] = [];
    let [copied, end] = [0, text.length];
    const copyUpTo = (index: number): void => {
      const between = text.slice(copied, index);
      // The commas between items go with them.
      if (this.#item) this.#item.text += between;
      else this.#document.text += this.#itemDepth === undefined ? between : between.replace(/^\s*,?\s*/, '');
      copied = index;
    };
    JSON_TOKEN.lastIndex = 0;
    for (let match; (match = JSON_TOKEN.exec(text));) {
      const { 0: token, index } = match;
      if (token === '\n') this.#line++;
      else if (token === '{' || token === '[') this.#open(token, (after) => copyUpTo(index + after));
      else if (token === '}' || token === ']') pieces.push(...this.#close(() => copyUpTo(index + 1)));
      else if (JSON_TOKEN.lastIndex === text.length) end = index;
      else this.#lastString = token;
    }
    copyUpTo(end);
    this.#rest = text.slice(end);
    for (const it of [this.#rest, this.#document.text, this.#item?.text ?? '']) checkLength(it, this.#line);
    return pieces;
  }

  end(): Piece[] {
    const last = this.#item ?? this.#document;
    return [{ ...last, text: last.text + this.#rest }];
  }

  #open(bracket: string, copyPast: (characters: number) => void): void {
    if (this.#depth === this.#itemDepth) {
      copyPast(0);
      this.#item = { text: '[', line: this.#line, part: 'items' };
    } else if (
      bracket === '[' &&
      (this.#depth === 0 || (this.#depth === 1 && LIST_KEYS.includes(this.#lastString)))
    ) {
      copyPast(1);
      this.#itemDepth = this.#depth + 1;
    }
    this.#depth++;
  }

  #close(copy: () => void): Piece[] {
    this.#depth--;
    const item = this.#item;
    if (item && this.#depth !== this.#itemDepth) return [];
    copy();
    if (item) {
      this.#item = undefined;
      return [{ ...item, text: `${item.text}]` }];
    }
    this.#itemDepth = undefined;
    if (this.#depth > 0) return [];
    const document = this.#document;
    this.#document = { text: '', line: this.#line, part: 'document' };
    return [document];
  }
}
