// What a HookThread runs.
import { parentPort, workerData } from 'node:worker_threads';
import { Registry } from 'prom-client';
import { createInterpreter } from '../interpreter/app.js';
import { Certificates } from './certificates.js';
import type { HookCommands, HookMessage, HookSettings } from './hook-thread.js';
import { listenHttp, secureServer, type Listener } from './listeners.js';
import { createLog } from './log.js';

const { binding, files, logLevel } = workerData as HookSettings;
const registry = new Registry();
const certificates = new Certificates(files);
const server = secureServer(certificates, createInterpreter({ log: createLog(logLevel), registry }));
let listener: Listener | undefined;

const commands: HookCommands = {
  listen: async () => (listener = await listenHttp(server, binding)).port,
  ping: () => undefined,
  replaceCertificates: (renewed) => certificates.replace(renewed),
  metrics: () => registry.metrics(),
  drain: async () => listener?.drain(),
};

parentPort?.on('message', ({ command, argument, replyTo }: HookMessage) => {
  const reply = (outcome: unknown): void => replyTo.postMessage(outcome);
  Promise.resolve(commands[command](argument as never)).then(reply, reply);
});
