import { fileURLToPath } from 'node:url';

/** The path of a file that ships with this package. */
export function packagePath(relative: string): string {
  return fileURLToPath(new URL(`../../${relative}`, import.meta.url));
}
