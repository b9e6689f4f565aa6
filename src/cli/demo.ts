// `edgegroups demo`: runs the real servers on a bundled snapshot, and simulates Karmada and the sites' controllers.
import { mkdtemp, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { V1Deployment } from '@kubernetes/client-node';
import jsonPatch, { type Operation } from 'fast-json-patch';
import { pino } from 'pino';
import { itemAt } from '../capacity/index/arrays.js';
import { EstimatorClient, type ReplicaRequirements } from '../estimator/client.js';
import { Client } from '../kube/client.js';
import type { KubeObject, Stored } from '../kube/types.js';
import { Manager, type CallPorts } from '../server/manager.js';
import { packagePath } from '../util/package.js';
import { parseYamlDocuments } from '../util/yaml.js';
import { callHook } from './hook-client.js';
import { table } from './output.js';
import { createAuthority, writeCertDir, type Authority } from './x509.js';

type Deployment = Stored<V1Deployment>;

const SNAPSHOT = 'examples/demo/fleet.yaml';
const LOOPBACK = '127.0.0.1';
const STILL_STARTING = 'shanghai';

async function startServers(ca: Authority): Promise<CallPorts & { manager: Manager }> {
  const certDir = await mkdtemp(join(tmpdir(), 'edgegroups-demo-'));
  try {
    await writeCertDir(certDir, ca.cert, await ca.issue('CN=edgegroups'));
    const ports = { webhookPort: 0, estimatorPort: 0, gatewayPort: 0, metricsPort: 0 };
    const unused = { namespace: '', estimatorServicePrefix: '', logLevel: '' };
    const options = {
      ...ports,
      ...unused,
      certDir,
      bindAddress: LOOPBACK,
      snapshot: packagePath(SNAPSHOT),
      rule: [],
    };
    const manager = new Manager(options, pino({ level: 'error' }));
    return { manager, ...(await manager.start()) };
  } finally {
    await rm(certDir, { recursive: true });
  }
}

async function applyHookPatch(
  hooks: Client,
  operation: string,
  object: Deployment,
  fields: object,
): Promise<Deployment> {
  const { patch } = await callHook<{ patch?: string }>(hooks, operation, object, fields);
  const operations = patch ? (JSON.parse(Buffer.from(patch, 'base64').toString()) as Operation[]) : [];
  return jsonPatch.applyPatch(structuredClone(object), operations).newDocument;
}

async function roomFor(
  hooks: Client,
  estimator: EstimatorClient,
  workload: Deployment,
  groups: string[],
): Promise<number[]> {
  const { replicaRequirements } = await callHook<{ replicaRequirements?: ReplicaRequirements }>(
    hooks,
    'InterpretReplica',
    workload,
  );
  const { name, namespace = '' } = workload.metadata;
  return Promise.all(
    groups.map((cluster) =>
      estimator.maxAvailableReplicas(
        { cluster, replicaRequirements },
        { kind: 'Deployment', namespace, name },
      ),
    ),
  );
}

/** Sends a group its share, lets its pods start, and collects what Karmada would. */
async function simulateMember(
  hooks: Client,
  template: Deployment,
  clusterName: string,
  replicas: number,
): Promise<object> {
  const copy = await applyHookPatch(hooks, 'ReviseReplica', template, { replicas });
  const ready = replicas - Number(clusterName === STILL_STARTING);
  copy.metadata.annotations = {
    'resourcetemplate.karmada.io/generation': String(template.metadata.generation),
  };
  copy.status = {
    observedGeneration: copy.metadata.generation,
    replicas,
    updatedReplicas: replicas,
    readyReplicas: ready,
    availableReplicas: ready,
    conditions: [{ type: 'Available', status: 'True' }],
  };
  const { rawStatus } = await callHook<{ rawStatus: object }>(hooks, 'InterpretStatus', copy);
  const { healthy } = await callHook<{ healthy: boolean }>(hooks, 'InterpretHealth', copy);
  return { clusterName, applied: true, status: rawStatus, health: healthy ? 'Healthy' : 'Unhealthy' };
}

async function showMergedStatus(
  hooks: Client,
  template: Deployment,
  groups: string[],
  room: number[],
): Promise<void> {
  const wanted = template.spec?.replicas ?? 0;
  const total = room.reduce((sum, it) => sum + it);
  const shares = groups
    .map((group, i) => ({ group, replicas: Math.round((wanted * itemAt(room, i)) / total) }))
    .filter(({ replicas }) => replicas > 0);
  const aggregatedStatus = await Promise.all(
    shares.map(({ group, replicas }) => simulateMember(hooks, template, group, replicas)),
  );
  const { status = {} } = await applyHookPatch(hooks, 'AggregateStatus', template, { aggregatedStatus });
  const { name } = template.metadata;
  console.log(
    `\nDivided by that room, ${name} gives ${shares.map((it) => `${it.group} ${it.replicas}`).join(', ')}.`,
  );
  console.log(
    `With one pod in ${STILL_STARTING} still starting, it reads ${status.readyReplicas ?? 0}/${wanted} on Karmada (HTTPS):\n`,
  );
  const conditions = (status.conditions ?? []).map((it) => [
    it.type,
    it.status,
    it.reason ?? '',
    it.message ?? '',
  ]);
  console.log(table([['CONDITION', 'STATUS', 'REASON', 'MESSAGE'], ...conditions]));
}

export async function demo(): Promise<void> {
  const objects = parseYamlDocuments(await readFile(packagePath(SNAPSHOT), 'utf8')) as KubeObject[];
  const groups = objects.filter(({ kind }) => kind === 'NodeGroup').map(({ metadata }) => metadata.name);
  const workloads: Deployment[] = objects.filter(({ kind }) => kind === 'Deployment');
  const ca = await createAuthority('edgegroups demo');
  const serving = await startServers(ca);
  const hooks = new Client(() => ({
    route: { server: `https://${LOOPBACK}:${serving.webhookPort}`, ca: ca.cert },
  }));
  const identity = { ca: ca.cert, ...(await ca.issue('CN=karmada-scheduler')) };
  const estimator = new EstimatorClient(`${LOOPBACK}:${serving.estimatorPort}`, identity, 'localhost');
  try {
    const room = await Promise.all(workloads.map((workload) => roomFor(hooks, estimator, workload, groups)));
    console.log(
      `One cluster, ${groups.length} sites (${SNAPSHOT}). More replicas that fit (gRPC, mutual TLS):\n`,
    );
    const rows = groups.map((group, i) => [group, ...room.map((counts) => itemAt(counts, i))]);
    console.log(table([['GROUP', ...workloads.map(({ metadata }) => metadata.name.toUpperCase())], ...rows]));
    if (workloads[0] && room[0]) await showMergedStatus(hooks, workloads[0], groups, room[0]);
  } finally {
    hooks.close();
    estimator.close();
    await serving.manager.stop();
  }
}
