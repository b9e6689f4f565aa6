// `npm run bench` runs every benchmark; `npm run bench -- estimator gateway` runs those named.
// Each is bench/<name>.bench.ts, whose default export measures and prints.
import { readdirSync } from 'node:fs';
import { cpus } from 'node:os';

const SUFFIX = '.bench.ts';
// Too long for a default run.
const ONLY_BY_NAME = ['soak'];

const all = readdirSync(import.meta.dirname).flatMap((file) =>
  file.endsWith(SUFFIX) ? file.slice(0, -SUFFIX.length) : [],
);
const asked = process.argv.slice(2);
const unknown = asked.filter((name) => !all.includes(name));
if (unknown.length > 0) {
  console.error(`error: no benchmark named ${unknown.join(', ')}; there are ${all.join(', ')}`);
  process.exit(1);
}

console.log(`Node.js ${process.version} on ${cpus().length} cores of ${cpus()[0].model}`);
for (const name of asked.length > 0 ? asked : all.filter((it) => !ONLY_BY_NAME.includes(it))) {
  console.log(`\n== ${name} ==`);
  try {
    await (await import(`./${name}${SUFFIX}`)).default();
  } catch (error) {
    console.error(`${name} FAILED: ${(error as Error).message}`);
    process.exitCode = 1;
  }
}
process.exit();
