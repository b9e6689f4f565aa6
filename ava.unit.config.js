import { readdirSync, readFileSync } from 'node:fs';

export const common = {
  extensions: { ts: 'module' },
  nodeArguments: ['--import=tsx'],
  workerThreads: false,
  // Many files start an API server of their own.
  concurrency: 2,
  timeout: '10m',
};

// Through these modules a test starts other programs, or the built service.
const STARTS_PROGRAMS = /harness\/(real-test|service|lab)\.js/;

const files = readdirSync('test', { recursive: true })
  .map((name) => `test/${name}`)
  .filter((path) => path.endsWith('.test.ts') && !/^test\/(karmada|package)\//.test(path))
  .filter((path) => !STARTS_PROGRAMS.test(readFileSync(path, 'utf8')));

export default { ...common, files };
