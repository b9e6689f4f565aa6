// Builds an earlier commit of this project, for upgrade tests.
import { existsSync, mkdirSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { CACHE } from './programs.js';
import { output } from './sandbox.js';

/** The commit whose stored data is format 1. */
export const FORMAT_1 = '0db66d1';

/** Returns the command that runs that commit's `edgegroups`. The build is cached. */
export async function commandOf(commit: string) {
  const dir = join(CACHE, `release-${commit}`);
  if (!existsSync(dir)) {
    const cwd = `${dir}.partial`;
    rmSync(cwd, { recursive: true, force: true });
    mkdirSync(cwd, { recursive: true });
    await output('git', ['archive', '--output', join(cwd, 'source.tar'), commit]);
    await output('tar', ['xf', 'source.tar'], { cwd });
    // Its `prepare` script builds it.
    await output('npm', ['ci'], { cwd });
    renameSync(cwd, dir);
  }
  return [process.execPath, join(dir, 'dist/cli/main.js')];
}
