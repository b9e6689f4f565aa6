// Faults that show by dialling what Karmada dials, with the names and CAs that Karmada uses.
import { once } from 'node:events';
import { isIP } from 'node:net';
import { connect } from 'node:tls';
import _ from 'lodash';
import { isOurHookConfiguration, membersOutOfReach } from '../../controller/install/install.js';
import { endpointOf } from '../../fleet/live-fleet.js';
import { Client } from '../../kube/client.js';
import type { Endpoint } from '../../kube/endpoint.js';
import { SECRETS } from '../../kube/resources.js';
import type { Cluster, Service } from '../../kube/types.js';
import { mapInBatches } from '../../util/concurrency.js';
import { messageOf } from '../../util/errors.js';
import { joinTruncated } from '../../util/text.js';
import { callHook } from '../hook-client.js';
import { isGroup } from './configuration.js';
import type { Fault, Installation } from './installation.js';

export interface EstimatorNaming {
  namespace: string;
  estimatorServicePrefix: string;
}

interface Target {
  host: string;
  port: number;
}

const PATIENCE_MS = 5000;
const EXPIRY_WARNING_DAYS = 14;
const STOCK_ESTIMATOR_PORT = 10_352;
const CHECK_THE_PATH =
  "check that the pods are ready, and their Service and NetworkPolicy; if this name exists only inside Karmada's cluster, run doctor there";

function targetOf(url: string): Target {
  const { hostname, port } = new URL(url);
  return { host: hostname.replace(/^\[|\]$/g, ''), port: Number(port || 443) };
}

/** Returns the days for which the server's certificate is still valid. Without a CA, any certificate will do. */
async function handshake({ host, port }: Target, ca: string | undefined): Promise<number> {
  const name = isIP(host) ? {} : { servername: host };
  const socket = connect({
    host,
    port,
    ca,
    ...name,
    rejectUnauthorized: ca !== undefined,
    timeout: PATIENCE_MS,
  });
  socket.on('timeout', () => socket.destroy(new Error('timed out'))).on('error', () => undefined);
  try {
    await once(socket, 'secureConnect');
    return (Date.parse(socket.getPeerCertificate().valid_to) - Date.now()) / 86_400_000;
  } finally {
    socket.destroy();
  }
}

async function tlsFaults(part: string, target: Target, ca: string | undefined): Promise<Fault[]> {
  const where = `the ${part} at ${target.host}:${target.port}`;
  const renew = 'renew tls.crt and tls.key; they are reloaded without a restart';
  try {
    const days = Math.floor(await handshake(target, ca));
    return days < EXPIRY_WARNING_DAYS
      ? [{ cause: `the certificate of ${where} expires in ${days} days`, cure: renew }]
      : [];
  } catch (error) {
    const { code = '' } = error as NodeJS.ErrnoException;
    if (code === 'CERT_HAS_EXPIRED')
      return [{ cause: `the certificate of ${where} has expired`, cure: renew }];
    if (code === 'ERR_TLS_CERT_ALTNAME_INVALID') {
      const cure = `issue one that names ${target.host}, or set --advertise-host to a name that it has`;
      return [{ cause: `the certificate of ${where} has the wrong name: ${messageOf(error)}`, cure }];
    }
    if (/CERT|SIGNATURE/.test(code)) {
      return [
        {
          cause: `Karmada does not trust ${where}: ${messageOf(error)}`,
          cure: 'make ca.crt the CA of tls.crt',
        },
      ];
    }
    return [{ cause: `${where} is unreachable: ${messageOf(error)}`, cure: CHECK_THE_PATH }];
  }
}

/** Why a call failed, or undefined if it did not. */
async function failureOf(
  endpoint: Endpoint,
  call: (client: Client) => Promise<unknown>,
): Promise<string | undefined> {
  const client = new Client(() => endpoint);
  const failure = await call(client).then(() => undefined, messageOf);
  client.close();
  return failure;
}

function ourWebhooks({ hooks }: Installation): { url: string; ca: string }[] {
  const configs = hooks
    .filter(isOurHookConfiguration)
    .flatMap(({ webhooks }) => webhooks.map((it) => it.clientConfig));
  return _.uniqBy(configs, 'url').map(({ url = '', caBundle = '' }) => ({
    url,
    ca: Buffer.from(caBundle, 'base64').toString(),
  }));
}

const ANY_DEPLOYMENT = { apiVersion: 'apps/v1', kind: 'Deployment', metadata: { name: 'doctor' }, spec: {} };

export async function hookFaults(installation: Installation): Promise<Fault[]> {
  const webhooks = ourWebhooks(installation);
  if (webhooks.length === 0) {
    return [
      {
        cause: 'our hooks are not registered',
        cure: 'restart `edgegroups serve`: its leader registers them',
      },
    ];
  }
  const faults = await mapInBatches(webhooks, async ({ url, ca }) => {
    const inTls = await tlsFaults('hook', targetOf(url), ca);
    if (inTls.length > 0) return inTls;
    const route = { server: new URL(url).origin, ca };
    const failure = await failureOf({ route }, (client) =>
      callHook(client, 'InterpretHealth', ANY_DEPLOYMENT),
    );
    return failure
      ? [{ cause: `the hook at ${url} fails: ${failure}`, cure: 'check --webhook-port and the Service' }]
      : [];
  });
  return faults.flat();
}

export function pullMemberFaults(installation: Installation): Fault[] {
  return ourWebhooks(installation).flatMap(({ url }) => {
    const { host } = targetOf(url);
    const members = membersOutOfReach(host, installation.clusters);
    if (members.length === 0) return [];
    return {
      cause: `the Pull members ${joinTruncated(members)} cannot reach ${host}, so Retain, status and health are left to Karmada's built-ins`,
      cure: 'expose the Service, and set --advertise-host to a name that they can reach',
    };
  });
}

export async function gatewayFaults({ clusters }: Installation, karmada: Client): Promise<Fault[]> {
  const faults: Fault[] = [];
  const routed = await mapInBatches(
    clusters.filter((cluster) => isGroup(cluster) && cluster.spec.syncMode === 'Push'),
    async (cluster) => {
      const { name } = cluster.metadata;
      const secret = cluster.spec.secretRef && (await karmada.find(SECRETS, cluster.spec.secretRef));
      if (secret) return [{ name, endpoint: endpointOf(cluster, secret) }];
      faults.push({ cause: `the Cluster ${name} has no Secret`, cure: "read the leader's log" });
      return [];
    },
  );
  const byGateway = _.groupBy(routed.flat(), ({ endpoint }) => new URL(endpoint.route.server).origin);
  for (const [origin, groups] of Object.entries(byGateway)) {
    const inTls = await tlsFaults('gateway', targetOf(origin), groups[0]?.endpoint.route.ca);
    faults.push(...inTls);
    if (inTls.length > 0) continue;
    const failures = await mapInBatches(groups, async ({ name, endpoint }) => {
      // Unlike /readyz, discovery is closed to a caller whose token the host refuses.
      const failure = await failureOf(endpoint, (client) =>
        client.text({ path: '/api', silenceMs: PATIENCE_MS }),
      );
      return failure ? [{ name, failure }] : [];
    });
    const [first] = failures.flat();
    if (!first) continue;
    faults.push({
      cause: `the gateway cannot serve ${joinTruncated(failures.flat().map(({ name }) => name))}: ${first.failure}`,
      cure: "check that the host's API server is up, and that Karmada's token for it is valid",
    });
  }
  return faults;
}

/** Where karmada-scheduler would dial a cluster's estimator; undefined if its Service is of no use. */
function estimatorTarget(name: string, namespace: string, service: Service | undefined): Target | undefined {
  if (!service) return { host: `${name}.${namespace}.svc`, port: STOCK_ESTIMATOR_PORT };
  const port = service.spec?.ports?.find((it) => it.port === STOCK_ESTIMATOR_PORT)?.targetPort;
  return service.spec?.externalName && typeof port === 'number'
    ? { host: service.spec.externalName, port }
    : undefined;
}

export async function estimatorFaults(installation: Installation, naming: EstimatorNaming): Promise<Fault[]> {
  const services = new Map(installation.services.map((service) => [service.metadata.name, service]));
  const dialled = ({ metadata }: Cluster): Target | undefined => {
    const name = `${naming.estimatorServicePrefix}-${metadata.name}`;
    return estimatorTarget(name, naming.namespace, services.get(name));
  };
  const byTarget = Object.values(
    _.groupBy(installation.clusters, (cluster) => JSON.stringify(dialled(cluster))),
  );
  const faults: Fault[] = [];
  const without = await mapInBatches(byTarget, async (clusters) => {
    const target = clusters[0] && dialled(clusters[0]);
    const ours = ourWebhooks(installation).find(({ url }) => targetOf(url).host === target?.host);
    if (target && ours && clusters.some(isGroup)) {
      faults.push(...(await tlsFaults('estimator', target, ours.ca)));
      return [];
    }
    // A stock estimator that refuses us for having no certificate is there all the same.
    const isThere = (error: NodeJS.ErrnoException): boolean => /^ERR_SSL|^ECONNRESET$/.test(error.code ?? '');
    const answers = target && (await handshake(target, undefined).then(() => true, isThere));
    return answers ? [] : clusters.map(({ metadata }) => metadata.name);
  });
  if (without.flat().length > 0) {
    faults.push({
      cause: `no estimator answers for ${joinTruncated(without.flat())}, so karmada-scheduler drops all estimates for a workload that may go there`,
      cure: 'run serve with --estimate-all-clusters, or deploy karmada-scheduler-estimator for each',
    });
  }
  return faults;
}
