import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { BUILT_IN_RULES } from '../../src/capacity/rules/built-in.js';
import { encodeRequest, EstimatorClient } from '../../src/estimator/client.js';
import { REQUEST_PARSERS } from '../../src/estimator/methods.js';
import { messageType, METHODS } from '../../src/estimator/wire.js';
import { loadSnapshot } from '../../src/snapshot/snapshot.js';
import { packagePath } from '../../src/util/package.js';
import type { Sandbox } from '../harness/sandbox.js';

export const recorded = (name: string) =>
  readFileSync(packagePath(`test/fixtures/${name}.jsonl`), 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));

const dir = mkdtempSync(join(tmpdir(), 'edgegroups-files-'));
process.on('exit', () => rmSync(dir, { recursive: true, force: true }));
let files = 0;

export function fileWith(content: string | object[], name = `${++files}.yaml`) {
  const text = typeof content === 'string' ? content : JSON.stringify({ kind: 'List', items: content });
  writeFileSync(join(dir, name), text);
  return join(dir, name);
}

/** Loads objects as a snapshot, and returns a function that encodes, decodes and answers a request. */
export async function estimatorOf(objects: string | object[]) {
  const snapshot = await loadSnapshot(fileWith(objects));
  return (request, workload?, method = 'MaxAvailableReplicas'): number => {
    const decoded = messageType(METHODS[method][0]).decode(encodeRequest(method as never, request as never));
    const template = workload && snapshot.templateOf(workload);
    return REQUEST_PARSERS[method](decoded, workload)(
      snapshot.clusterOf(request.cluster),
      BUILT_IN_RULES,
      template,
    );
  };
}

export function clientOf(sandbox: Sandbox, port: number, identity: object = sandbox.admin) {
  const client = new EstimatorClient(`127.0.0.1:${port}`, { ca: sandbox.ca.cert, ...identity }, 'localhost');
  client.timeoutMs = 30_000;
  sandbox.onStop(() => client.close());
  return client;
}

export const node = (name: string, labels = {}, allocatable = {}, spec = {}) => ({
  apiVersion: 'v1',
  kind: 'Node',
  metadata: { name, labels: { 'kubernetes.io/hostname': name, location: 'g', ...labels } },
  spec,
  status: {
    allocatable: { cpu: '4', memory: '8Gi', pods: '110', ...allocatable },
    conditions: [{ type: 'Ready', status: 'True' }],
  },
});

export const requesting = (cpu: string, more = {}) => ({
  containers: [{ name: 'app', image: 'app', resources: { requests: { cpu } }, ...more }],
});

export const pod = (name: string, spec: object, metadata = {}, status = {}) => ({
  apiVersion: 'v1',
  kind: 'Pod',
  metadata: { namespace: 'g--shop', name, ...metadata },
  spec,
  status,
});

export const WEB = { kind: 'Deployment', namespace: 'shop', name: 'web' };
