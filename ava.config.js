import { common } from './ava.unit.config.js';
import { buildIfStale } from './scripts/build-if-stale.js';

// Here, and not in an npm script, so that `npx ava some.test.ts` cannot run an old dist/ either.
buildIfStale();

export default {
  ...common,
  files: ['test/**/*.test.ts', '!test/karmada/**', '!test/package/**'],
};
