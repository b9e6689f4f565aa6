import test from 'ava';
import { API_SERVER_PROGRAMS, missing } from './programs.js';

/**
 * ava's `test`, for a file that runs real programs. Without them, outside CI, each test is listed as
 * skipped with the reason, and no hook runs.
 */
export function testWith(...programs: string[]): typeof test {
  const absent = missing([...API_SERVER_PROGRAMS, ...programs]).join(', ');
  if (!absent) return test;
  if (process.env.CI === 'true') throw new Error(`Missing: ${absent}. Run the tests with npm test.`);
  const skip = (title: string) => test.skip(`${title} (NOT RUN: no ${absent})`, () => {});
  const hook = Object.assign(() => {}, { always: () => {} });
  const hooks = { before: hook, beforeEach: hook, after: hook, afterEach: hook };
  return Object.assign(skip, { serial: skip, ...hooks }) as unknown as typeof test;
}
