import base from './ava.config.js';

export default { ...base, files: ['test/karmada/**/*.test.ts'], concurrency: 1, serial: true };
