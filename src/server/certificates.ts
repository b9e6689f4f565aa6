import { X509Certificate } from 'node:crypto';
import { EventEmitter } from 'node:events';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { createSecureContext } from 'node:tls';
import { isDeepStrictEqual } from 'node:util';
import { Counter, Gauge } from 'prom-client';
import { messageOf } from '../util/errors.js';
import type { Telemetry } from '../util/telemetry.js';
import { sleep } from '../util/waiting.js';

export interface TlsFiles {
  cert: string;
  key: string;
  ca: string;
}

// Polling sees every way of replacing a file, a Secret volume's swapped link included.
const POLL_MS = 2000;

/** Reads a --cert-dir, and throws unless its files work together. */
export async function readCertDir(dir: string): Promise<TlsFiles> {
  const read = (name: string): Promise<string> => readFile(join(dir, name), 'utf8');
  const check = (names: string, parse: () => unknown): void => {
    try {
      parse();
    } catch (cause) {
      throw new Error(`${join(dir, names)}: ${messageOf(cause)}`, { cause });
    }
  };
  const files = { cert: await read('tls.crt'), key: await read('tls.key'), ca: await read('ca.crt') };
  check('ca.crt', () => new X509Certificate(files.ca));
  check('tls.crt', () => new X509Certificate(files.cert));
  check('tls.key', () => {
    if (!files.key.trim()) throw new Error('the file is empty');
    createSecureContext(files);
  });
  return files;
}

/** The last good content of a --cert-dir. */
export class Certificates extends EventEmitter<{ change: [] }> {
  constructor(public current: TlsFiles) {
    super();
  }

  replace(files: TlsFiles): void {
    this.current = files;
    this.emit('change');
  }

  async follow(dir: string, { log, registry }: Telemetry, signal: AbortSignal): Promise<void> {
    const failures = new Counter({
      name: 'edgegroups_certificate_reload_failures_total',
      help: 'Times that the files in --cert-dir were unusable, and the last good ones stayed in use.',
      registers: [registry],
    });
    const expiry: Gauge = new Gauge({
      name: 'edgegroups_certificate_expiry_timestamp_seconds',
      help: 'When the serving certificate expires.',
      registers: [registry],
      collect: () => expiry.set(Date.parse(new X509Certificate(this.current.cert).validTo) / 1000),
    });
    while (!signal.aborted) {
      try {
        const files = await readCertDir(dir);
        if (!isDeepStrictEqual(files, this.current)) {
          this.replace(files);
          log.info('reloaded the certificates');
        }
      } catch (error) {
        failures.inc();
        log.warn({ error: messageOf(error) }, 'keeping the last good certificates');
      }
      await sleep(POLL_MS, signal);
    }
  }
}
