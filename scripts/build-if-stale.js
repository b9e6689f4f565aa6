import { execSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';

// Every build empties dist/, so this file is there only after a build by this function.
const STAMP = 'dist/.source-hash';

/** Builds dist/, unless it was built from exactly these sources. */
export function buildIfStale() {
  const sources = readdirSync('src', { recursive: true }).filter((name) => name.endsWith('.ts'));
  const hash = createHash('sha256');
  for (const path of ['tsconfig.json', ...sources.sort().map((name) => `src/${name}`)])
    hash.update(path).update(readFileSync(path));
  const digest = hash.digest('hex');
  if (existsSync(STAMP) && readFileSync(STAMP, 'utf8') === digest) return;
  execSync('npm run --silent build', { stdio: 'inherit' });
  writeFileSync(STAMP, digest);
}
