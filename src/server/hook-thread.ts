import { once } from 'node:events';
import { MessageChannel, Worker, type MessagePort } from 'node:worker_threads';
import type { Certificates, TlsFiles } from './certificates.js';
import type { ListenAddress } from './listeners.js';

export interface HookSettings {
  binding: ListenAddress;
  files: TlsFiles;
  logLevel: string;
}

/** What the thread does on request. */
export interface HookCommands {
  listen(): Promise<number>;
  ping(): void;
  replaceCertificates(files: TlsFiles): void;
  metrics(): Promise<string>;
  drain(): Promise<void>;
}

export interface HookMessage {
  command: keyof HookCommands;
  argument: unknown;
  replyTo: MessagePort;
}

/**
 * The interpreter, on a thread and a heap of its own. Every member of Karmada waits for the hooks, and they
 * need nothing but their request, so neither a relist nor the collection of a large cache may hold them up.
 */
export class HookThread {
  readonly #worker: Worker;

  constructor(binding: ListenAddress, certificates: Certificates, logLevel: string) {
    const workerData: HookSettings = { binding, files: certificates.current, logLevel };
    this.#worker = new Worker(new URL('hook-thread-main.js', import.meta.url), { workerData });
    certificates.on('change', () => void this.ask('replaceCertificates', certificates.current));
  }

  async ask<C extends keyof HookCommands>(
    command: C,
    ...[argument]: Parameters<HookCommands[C]>
  ): Promise<Awaited<ReturnType<HookCommands[C]>>> {
    const { port1, port2: replyTo } = new MessageChannel();
    this.#worker.postMessage({ command, argument, replyTo } satisfies HookMessage, [replyTo]);
    const [reply] = (await once(port1, 'message')) as [Awaited<ReturnType<HookCommands[C]>>];
    port1.close();
    if (reply instanceof Error) throw reply;
    return reply;
  }

  async end(): Promise<void> {
    await this.#worker.terminate();
  }
}
