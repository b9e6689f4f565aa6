// The entry point of the interpreter's thread. See interpreter-thread.ts.
import { parentPort, workerData } from 'node:worker_threads';
import { createBirpc } from 'birpc';
import { Registry } from 'prom-client';
import { createInterpreter } from '../interpreter/app.js';
import { Certificates } from './certificates.js';
import type { WorkerMethods, WorkerSettings } from './interpreter-thread.js';
import { listenHttp, secureServer, type Listener } from './listeners.js';
import { createLog } from './log.js';

const { files, logLevel } = workerData as WorkerSettings;
const registry = new Registry();
const certificates = new Certificates(files);
const server = secureServer(certificates, createInterpreter({ log: createLog(logLevel), registry }));
let listener: Listener | undefined;

createBirpc<object, WorkerMethods>(
  {
    listen: async (address) => (listener = await listenHttp(server, address)).port,
    ping: () => undefined,
    replaceCertificates: (renewed) => certificates.replace(renewed),
    metrics: () => registry.metrics(),
    drain: async () => listener?.drain(),
  },
  { post: (message) => parentPort?.postMessage(message), on: (handle) => parentPort?.on('message', handle) },
);
