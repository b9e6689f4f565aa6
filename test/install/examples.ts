import { readdirSync } from 'node:fs';
import { join } from 'node:path';

/** The examples that are meant for kubectl apply. */
export function exampleFiles() {
  const names = readdirSync('examples', { recursive: true, encoding: 'utf8' });
  return names
    .filter((name) => name.endsWith('.yaml') && !name.startsWith('demo'))
    .map((name) => join('examples', name));
}
