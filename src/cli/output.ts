import { stringifyYaml } from '../util/yaml.js';

export interface OutputOptions {
  output?: 'json' | 'yaml';
}

/** Aligns columns as kubectl does. */
export function table(rows: readonly (readonly (string | number)[])[]): string {
  const widths: number[] = [];
  for (const row of rows)
    row.forEach((cell, i) => (widths[i] = Math.max(widths[i] ?? 0, String(cell).length)));
  const pad = (cell: string | number, i: number): string => String(cell).padEnd(widths[i] ?? 0);
  return rows.map((row) => row.map(pad).join('   ').trimEnd()).join('\n');
}

/** Prints data in the format that -o asks for, or else as text. */
export function print<T>(data: T, { output }: OutputOptions, formatText: (data: T) => string): void {
  if (output === 'json') console.log(JSON.stringify(data, undefined, 2));
  else if (output === 'yaml') console.log(stringifyYaml(data).trimEnd());
  else console.log(formatText(data));
}
