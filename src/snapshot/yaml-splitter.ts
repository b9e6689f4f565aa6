// Splits a YAML file into pieces that a parser can take one at a time. Only the boundaries are found here.
import { checkLength, type Piece, type Splitter } from '../util/json-splitter.js';

// A smaller document is parsed whole.
const PIECE_LENGTH = 64 * 1024;

/** Splits at `---`, and between the entries of a top-level `items:`. */
export class YamlSplitter implements Splitter {
  #unfinished = '';
  #line = 0;
  #document: Piece = { text: '', line: 1, part: 'document' };
  #items: Piece | undefined;
  /** What each entry of `items` starts with, once the first has been seen. */
  #dash: string | undefined;
  #isSplit = false;
  readonly #pieces: Piece[] = [];

  push(text: string): Piece[] {
    const lines = text.split('\n');
    lines[0] = this.#unfinished + (lines[0] ?? '');
    this.#unfinished = lines.pop() ?? '';
    for (const line of lines) this.#readLine(line);
    for (const it of [this.#unfinished, this.#document.text, this.#items?.text ?? ''])
      checkLength(it, this.#line);
    return this.#pieces.splice(0);
  }

  end(): Piece[] {
    this.#readLine(this.#unfinished);
    this.#endDocument();
    return this.#pieces.splice(0);
  }

  #readLine(line: string): void {
    this.#line++;
    if (/^---(\s|$)/.test(line)) {
      // Directives such as %YAML belong to the document after them.
      if (!/^%/m.test(this.#document.text.slice(0, 1000))) this.#endDocument();
    } else if (this.#items) {
      if (!/^[^\s#-]/.test(line)) {
        this.#readItemLine(this.#items, line);
        return;
      }
      this.#endItems();
    }
    this.#document.text += `${line}\n`;
    if (/^items:\s*(#.*)?\r?$/.test(line)) this.#items = { text: '', line: this.#line + 1, part: 'items' };
  }

  #readItemLine(items: Piece, line: string): void {
    this.#dash ??= /^ *-(?=\s|$)/.exec(line)?.[0];
    if (items.text.length > PIECE_LENGTH && this.#dash !== undefined && line.startsWith(this.#dash)) {
      this.#pieces.push(items);
      this.#items = { text: `${line}\n`, line: this.#line, part: 'items' };
      this.#isSplit = true;
    } else {
      items.text += `${line}\n`;
    }
  }

  #endItems(): void {
    if (this.#items && this.#isSplit) this.#pieces.push(this.#items);
    else this.#document.text += this.#items?.text ?? '';
    [this.#items, this.#dash, this.#isSplit] = [undefined, undefined, false];
  }

  #endDocument(): void {
    this.#endItems();
    this.#pieces.push(this.#document);
    this.#document = { text: '', line: this.#line, part: 'document' };
  }
}
