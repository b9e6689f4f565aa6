import base from './ava.config.js';

export default { ...base, files: ['test/package/*.test.ts'], concurrency: 1, serial: true };
