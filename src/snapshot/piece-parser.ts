// Parses the pieces that a splitter cuts from a YAML or JSON file.
import yaml from 'js-yaml';
import type { Piece } from '../util/json-splitter.js';
import { CORE_SCHEMA_WITH_MERGE, loadDocuments } from '../util/yaml.js';

export const STARTS_AS_JSON = /^\s*[[{]/;

// This also matches inside strings, which does no harm.
const ANCHOR_OR_ALIAS = /[\s[,][&*]\w[^\s[\]{},]*/g;

export class PieceParser {
  /** The anchors in the earlier pieces of the current List. Later items can refer to them. */
  readonly #anchors = new Map<string, unknown>();
  // Unquoted `yes` stays text here. The schemas turn it into a boolean only where a field is one.
  readonly #schema = CORE_SCHEMA_WITH_MERGE.extend(
    new yaml.Type('!earlier', { kind: 'scalar', construct: (name: string) => this.#anchors.get(name) }),
  );

  parse({ text, line, part }: Piece): unknown[] {
    if (part === 'document') this.#anchors.clear();
    if (!STARTS_AS_JSON.test(text))
      return part === 'items' ? this.#parseItems(text, line) : this.#parseYaml(text, line);
    try {
      return [JSON.parse(text)];
    } catch {
      // It may still be YAML. If it is not, the YAML parser's error names the line.
      return this.#parseYaml(text, line);
    }
  }

  /**
   * Anchors do not outlive a call of the parser. So an extra first item defines the anchors of earlier pieces, and
   * an extra last item reads their values back for later ones.
   */
  #parseItems(text: string, line: number): unknown[] {
    const mentions = [...new Set(text.match(ANCHOR_OR_ALIAS))];
    const names = mentions
      .filter((it) => it[1] === '&' || this.#anchors.has(it.slice(2)))
      .map((it) => it.slice(2));
    const dash = names.length > 0 && /^ *-(?=\s)/m.exec(text)?.[0];
    if (!dash) return this.#parseYaml(text, line);

    const first = `${dash} [${names.map((it) => `&${it} !earlier ${JSON.stringify(it)}`).join(', ')}]\n`;
    const last = `${dash} [${names.map((it) => `*${it}`).join(', ')}]\n`;
    const [items] = this.#parseYaml(first + text + last, line - 1) as [unknown[]];
    const values = items.at(-1) as unknown[];
    names.forEach((name, i) => this.#anchors.set(name, values[i]));
    return [items.slice(1, -1)];
  }

  #parseYaml(text: string, firstLine: number): unknown[] {
    return loadDocuments(text, { schema: this.#schema }, firstLine);
  }
}
