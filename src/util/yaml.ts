// Reads and writes YAML as Kubernetes does: `yes` is true, `0644` is octal, and dates and times stay text.
import yaml from 'js-yaml';

// Through aliases, a few lines can stand for billions of values or for an endless nesting.
const MAX_VALUES = 1_000_000;
const MAX_CHARACTERS = 32 * 2 ** 20;
const DEFAULT_MAX_DEPTH = 100;

const TRUE = /^(y|Y|yes|Yes|YES|true|True|TRUE|on|On|ON)$/;
const FALSE = /^(n|N|no|No|NO|false|False|FALSE|off|Off|OFF)$/;
// The lengths are bounded because BigInt is slow on a long text. A longer decimal is read as a float.
const INTEGER = /^[-+]?(0b_*[01][01_]{0,80}|0x_*[\da-fA-F][\da-fA-F_]{0,24}|0o[0-7]{1,24}|\d[\d_]{0,30})$/;

/** An integer past 2^53 becomes a bigint. */
function parseInteger(text: string): number | bigint {
  const magnitude = BigInt(text.replace(/[-+_]/g, '').replace(/^0(?=[0-7]+$)/, '0o'));
  const value = text.startsWith('-') ? -magnitude : magnitude;
  return Number.isSafeInteger(Number(value)) ? Number(value) : value;
}

const SCALAR_TYPES = [
  new yaml.Type('tag:yaml.org,2002:bool', {
    kind: 'scalar',
    resolve: (text: string) => TRUE.test(text) || FALSE.test(text),
    construct: (text: string) => TRUE.test(text),
    predicate: (value) => typeof value === 'boolean',
    represent: (value) => JSON.stringify(value),
  }),
  new yaml.Type('tag:yaml.org,2002:int', {
    kind: 'scalar',
    resolve: (text: string) => INTEGER.test(text),
    construct: parseInteger,
    predicate: (value: unknown) => typeof value === 'bigint' || Number.isInteger(value),
    represent: (value: unknown) => String(value),
  }),
];

/** YAML 1.2's core schema, with `<<` merges. */
export const CORE_SCHEMA_WITH_MERGE = yaml.CORE_SCHEMA.extend({
  implicit: [new yaml.Type('tag:yaml.org,2002:merge', { kind: 'scalar', resolve: (text) => text === '<<' })],
});
const READ_SCHEMA = CORE_SCHEMA_WITH_MERGE.extend({ implicit: SCALAR_TYPES });
// The default schema knows timestamps, so it quotes a string that another reader would take for one.
const WRITE_SCHEMA = yaml.DEFAULT_SCHEMA.extend({ implicit: SCALAR_TYPES });

/** Throws if a parsed value is too large or too deep once its aliases are expanded. */
export function checkExpandedSize(root: unknown, maxDepth = DEFAULT_MAX_DEPTH): void {
  let values = 0;
  let characters = 0;
  const visit = (value: unknown, depth: number): void => {
    if (typeof value === 'string') characters += value.length;
    if (typeof value !== 'object' || value === null) return;
    if (depth > maxDepth) throw new Error(`an object is nested more than ${maxDepth} deep`);
    for (const key in value) {
      if (++values > MAX_VALUES) throw new Error(`an object has more than ${MAX_VALUES} values`);
      characters += key.length;
      visit(value[key as keyof typeof value], depth + 1);
    }
  };
  visit(root, 0);
  if (characters > MAX_CHARACTERS) throw new Error('an object is longer than 32 MiB');
}

/** Runs the parser, and turns its error into one line. `firstLine` is the position of the text in its file. */
export function loadDocuments(text: string, options: yaml.LoadOptions, firstLine = 1): unknown[] {
  try {
    return yaml.loadAll(text, null, options);
  } catch (cause) {
    if (!(cause instanceof yaml.YAMLException)) throw cause;
    const line = firstLine + ((cause.mark as yaml.Mark | undefined)?.line ?? 0);
    throw new Error(`line ${line}: ${cause.reason}`, { cause });
  }
}

/** Returns each document that is not empty. Of two equal keys, the later wins. Aliases share their objects. */
export function parseYamlDocuments(text: string, maxDepth = DEFAULT_MAX_DEPTH): unknown[] {
  const options = { schema: READ_SCHEMA, json: true, maxDepth };
  const documents = loadDocuments(text, options).filter((it) => it !== null);
  checkExpandedSize(documents, maxDepth);
  return documents;
}

/** Returns the only document, or null if there is none. */
export function parseYaml(text: string, maxDepth = DEFAULT_MAX_DEPTH): unknown {
  const documents = parseYamlDocuments(text, maxDepth);
  if (documents.length > 1) throw new Error('there is more than one YAML document');
  return documents[0] ?? null;
}

/** Writes one document, without aliases or folded lines. Undefined fields are left out. */
export function stringifyYaml(value: unknown): string {
  return yaml.dump(value, { schema: WRITE_SCHEMA, noRefs: true, lineWidth: -1, quotingType: '"' });
}
