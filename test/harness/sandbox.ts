import { execFile, spawn, type ChildProcess } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { closeSync, mkdtempSync, openSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createAuthority, writeCertDir, type Authority } from '../../src/cli/x509.js';
import type { ClientCertificate } from '../../src/kube/endpoint.js';
import { eventually } from './eventually.js';

const alive = new Set<ChildProcess>();
process.on('exit', () => alive.forEach((child) => child.kill('SIGKILL')));
for (const signal of ['SIGTERM', 'SIGINT', 'SIGHUP']) process.on(signal, () => process.exit(1));

/** A free loopback port below the ephemeral range, where no outgoing connection can take it first. */
export async function freePort(): Promise<number> {
  const port = randomInt(10_000, 32_000);
  // Holding the UDP port of that number reserves it among all test processes, for as long as this one runs.
  const reservation = createSocket('udp4').bind(port, '127.0.0.1').unref();
  if (!(await once(reservation, 'listening').catch(() => false))) return freePort();
  const server = createServer().listen(port, '127.0.0.1');
  const isFree = await once(server, 'listening').catch(() => false);
  await new Promise((resolve) => server.close(resolve));
  return isFree ? port : freePort();
}

/** Runs a program to its end. It never rejects: see `code`. */
export function run(file: string, args: string[], { input = '', env = {}, cwd = process.cwd() } = {}) {
  return new Promise<{ code: number; stdout: string; stderr: string }>((resolve) => {
    const options = { env: { ...process.env, ...env }, cwd, maxBuffer: 2 ** 28 };
    const child = execFile(file, args, options, (error, stdout, stderr) => {
      alive.delete(child);
      resolve({ code: error ? (child.exitCode ?? -1) : 0, stdout, stderr: stderr || (error?.message ?? '') });
    });
    alive.add(child);
    child.stdin.on('error', () => {}).end(input);
  });
}

/** Like `run`, but returns the output, and throws if the program fails. */
export async function output(...call: Parameters<typeof run>) {
  const { code, stdout, stderr } = await run(...call);
  if (code !== 0) throw new Error(stderr.trim());
  return stdout;
}

/** A long-running program, with its output in a file. */
export class Daemon {
  child: ChildProcess;

  constructor(
    readonly logFile: string,
    private readonly command: string[],
    private readonly env: Record<string, string>,
  ) {
    this.start();
  }

  get pid() {
    return this.child.pid;
  }

  get isRunning() {
    return alive.has(this.child);
  }

  start() {
    const log = openSync(this.logFile, 'a');
    const [file, ...args] = this.command;
    const child = spawn(file, args, { stdio: ['ignore', log, log], env: { ...process.env, ...this.env } });
    closeSync(log);
    alive.add(child.on('exit', () => alive.delete(child)));
    this.child = child;
  }

  /** Returns the exit code. */
  async stop(signal: NodeJS.Signals = 'SIGKILL') {
    if (this.isRunning && this.child.kill(signal)) await once(this.child, 'exit');
    return this.child.exitCode;
  }

  async restart(signal?: NodeJS.Signals) {
    await this.stop(signal);
    this.start();
  }

  log() {
    return readFileSync(this.logFile, 'utf8');
  }

  /** Waits for `check`, but fails at once, with the end of the log, if the program dies. */
  async until(check: () => unknown, seconds = 180) {
    await eventually(this.logFile, async () => !this.isRunning || (await check()), seconds);
    if (!this.isRunning) throw new Error(`${this.command[0]} exited:\n${this.log().slice(-3000)}`);
  }
}

/** A temporary folder, a CA, and the programs started in it. Set KEEP_LOGS=1 to keep the folder. */
export class Sandbox {
  readonly dir = mkdtempSync(join(tmpdir(), 'edgegroups-'));
  ca: Authority;
  /** A system:masters client certificate. */
  admin: ClientCertificate;
  /** Holds ca.crt, and a tls.crt and tls.key for loopback. */
  certDir: string;
  readonly #cleanups: (() => unknown)[] = [];

  static async create() {
    const sandbox = new Sandbox();
    sandbox.ca = await createAuthority('test-ca');
    sandbox.admin = await sandbox.ca.issue('O=system:masters, CN=system:admin');
    sandbox.certDir = await sandbox.newCertDir('pki', {
      names: ['localhost', '127.0.0.1', '*.karmada-system.svc'],
    });
    sandbox.write('admin.crt', sandbox.admin.cert);
    sandbox.write('admin.key', sandbox.admin.key);
    return sandbox;
  }

  async newCertDir(name: string, options?: Parameters<Authority['issue']>[1]) {
    return writeCertDir(this.path(name), this.ca.cert, await this.ca.issue('CN=localhost', options));
  }

  path(...names: string[]) {
    return join(this.dir, ...names);
  }

  write(name: string, content: string | Buffer) {
    writeFileSync(this.path(name), content);
    return this.path(name);
  }

  /** Flags are given as an object: `{ 'secure-port': 0 }` is `--secure-port=0`. */
  start(name: string, command: string[], flags: Record<string, unknown> = {}, env = {}) {
    const args = Object.entries(flags).flatMap(([flag, value]) =>
      value === undefined ? [] : `--${flag}=${value}`,
    );
    const daemon = new Daemon(this.path(`${name}.log`), [...command, ...args], env);
    this.onStop(() => daemon.stop());
    return daemon;
  }

  onStop(cleanup: () => unknown) {
    this.#cleanups.push(cleanup);
  }

  async stop() {
    for (const cleanup of this.#cleanups.splice(0).reverse()) await cleanup();
    if (process.env.KEEP_LOGS) console.error(`Logs are in ${this.dir}`);
    else rmSync(this.dir, { recursive: true, force: true, maxRetries: 3 });
  }
}
