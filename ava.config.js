export default {
  files: ['test/**/*.test.ts', '!test/karmada/**', '!test/package/**'],
  extensions: { ts: 'module' },
  nodeArguments: ['--import=tsx'],
  workerThreads: false,
  // Many files start an API server of their own.
  concurrency: 2,
  timeout: '10m',
};
