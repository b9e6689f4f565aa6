// The interpreter runs on a thread and a heap of its own. Every member of Karmada waits for the hooks, and they
// need nothing but their request, so neither a relist nor the collection of a large cache may delay them.
import { Worker } from 'node:worker_threads';
import { createBirpc, type BirpcReturn } from 'birpc';
import type { Certificates, TlsFiles } from './certificates.js';
import type { ListenAddress } from './listeners.js';

export interface WorkerSettings {
  files: TlsFiles;
  logLevel: string;
}

/** What interpreter-worker.ts offers to the main thread. */
export interface WorkerMethods {
  listen(address: ListenAddress): Promise<number>;
  ping(): void;
  replaceCertificates(files: TlsFiles): void;
  metrics(): Promise<string>;
  drain(): Promise<void>;
}

export interface InterpreterThread {
  rpc: BirpcReturn<WorkerMethods>;
  worker: Worker;
}

export function startInterpreterThread(certificates: Certificates, logLevel: string): InterpreterThread {
  const workerData: WorkerSettings = { files: certificates.current, logLevel };
  const worker = new Worker(new URL('interpreter-worker.js', import.meta.url), { workerData });
  const rpc = createBirpc<WorkerMethods>(
    {},
    // No timeout: if the thread hangs, so must the liveness probe.
    {
      post: (message) => worker.postMessage(message),
      on: (listener) => worker.on('message', listener),
      timeout: -1,
    },
  );
  certificates.on('change', () => void rpc.replaceCertificates(certificates.current));
  return { rpc, worker };
}
