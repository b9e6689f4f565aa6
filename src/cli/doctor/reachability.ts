// The checks that connect to the addresses that Karmada uses, with the same names and CAs.
import { once } from 'node:events';
import { isIP } from 'node:net';
import { connect } from 'node:tls';
import _ from 'lodash';
import { isOurHookConfiguration, membersThatCannotReachHooks } from '../../controller/install/install.js';
import { endpointOf } from '../../fleet/live-fleet.js';
import { Client } from '../../kube/client.js';
import type { Endpoint } from '../../kube/endpoint.js';
import { SECRETS } from '../../kube/resources.js';
import type { Cluster, Service } from '../../kube/types.js';
import { mapConcurrently } from '../../util/concurrency.js';
import { messageOf } from '../../util/errors.js';
import { joinTruncated } from '../../util/text.js';
import { callHook } from '../hook-client.js';
import { isGroupCluster } from './configuration.js';
import type { DoctorFinding, Installation } from './installation.js';

export interface EstimatorServiceOptions {
  namespace: string;
  estimatorServicePrefix: string;
}

interface HostAndPort {
  host: string;
  port: number;
}

const TIMEOUT_MS = 5000;
const EXPIRY_WARNING_DAYS = 14;
const STOCK_ESTIMATOR_PORT = 10_352;
const UNREACHABLE_CURE =
  "check that the pods are ready, and their Service and NetworkPolicy; if this name exists only inside Karmada's cluster, run doctor there";

function addressOf(url: string): HostAndPort {
  const { hostname, port } = new URL(url);
  return { host: hostname.replace(/^\[|\]$/g, ''), port: Number(port || 443) };
}

/** Returns the days until the server's certificate expires. Without a CA, any certificate is accepted. */
async function handshake({ host, port }: HostAndPort, ca: string | undefined): Promise<number> {
  const servername = isIP(host) ? undefined : host;
  const rejectUnauthorized = ca !== undefined;
  const socket = connect({ host, port, ca, servername, rejectUnauthorized, timeout: TIMEOUT_MS });
  socket.on('timeout', () => socket.destroy(new Error('timed out'))).on('error', () => undefined);
  try {
    await once(socket, 'secureConnect');
    return (Date.parse(socket.getPeerCertificate().valid_to) - Date.now()) / 86_400_000;
  } finally {
    socket.destroy();
  }
}

async function checkTls(
  server: string,
  address: HostAndPort,
  ca: string | undefined,
): Promise<DoctorFinding[]> {
  const where = `the ${server} at ${address.host}:${address.port}`;
  const renew = 'renew tls.crt and tls.key; they are reloaded without a restart';
  try {
    const days = Math.floor(await handshake(address, ca));
    return days < EXPIRY_WARNING_DAYS
      ? [{ cause: `the certificate of ${where} expires in ${days} days`, cure: renew }]
      : [];
  } catch (error) {
    const { code = '' } = error as NodeJS.ErrnoException;
    if (code === 'CERT_HAS_EXPIRED')
      return [{ cause: `the certificate of ${where} has expired`, cure: renew }];
    if (code === 'ERR_TLS_CERT_ALTNAME_INVALID') {
      const cure = `issue one that names ${address.host}, or set --advertise-host to a name that it has`;
      return [{ cause: `the certificate of ${where} has the wrong name: ${messageOf(error)}`, cure }];
    }
    if (/CERT|SIGNATURE/.test(code)) {
      const cure = 'make ca.crt the CA of tls.crt';
      return [{ cause: `Karmada does not trust ${where}: ${messageOf(error)}`, cure }];
    }
    return [{ cause: `${where} is unreachable: ${messageOf(error)}`, cure: UNREACHABLE_CURE }];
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

const PROBE_DEPLOYMENT = {
  apiVersion: 'apps/v1',
  kind: 'Deployment',
  metadata: { name: 'doctor' },
  spec: {},
};

export async function checkHooks(installation: Installation): Promise<DoctorFinding[]> {
  const webhooks = ourWebhooks(installation);
  if (webhooks.length === 0) {
    const cure = 'restart `edgegroups serve`: its leader registers them';
    return [{ cause: 'our hooks are not registered', cure }];
  }
  const faults = await mapConcurrently(webhooks, async ({ url, ca }) => {
    const tlsFaults = await checkTls('hook', addressOf(url), ca);
    if (tlsFaults.length > 0) return tlsFaults;
    const route = { server: new URL(url).origin, ca };
    const failure = await failureOf({ route }, (client) =>
      callHook(client, 'InterpretHealth', PROBE_DEPLOYMENT),
    );
    return failure
      ? [{ cause: `the hook at ${url} fails: ${failure}`, cure: 'check --webhook-port and the Service' }]
      : [];
  });
  return faults.flat();
}

export function checkPullMembers(installation: Installation): DoctorFinding[] {
  return ourWebhooks(installation).flatMap(({ url }) => {
    const { host } = addressOf(url);
    const members = membersThatCannotReachHooks(host, installation.clusters);
    if (members.length === 0) return [];
    return {
      cause: `the Pull members ${joinTruncated(members)} cannot reach ${host}, so Retain, status and health are left to Karmada's built-ins`,
      cure: 'expose the Service, and set --advertise-host to a name that they can reach',
    };
  });
}

export async function checkGateway({ clusters }: Installation, karmada: Client): Promise<DoctorFinding[]> {
  const faults: DoctorFinding[] = [];
  const routed = await mapConcurrently(
    clusters.filter((cluster) => isGroupCluster(cluster) && cluster.spec.syncMode === 'Push'),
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
    const tlsFaults = await checkTls('gateway', addressOf(origin), groups[0]?.endpoint.route.ca);
    faults.push(...tlsFaults);
    if (tlsFaults.length > 0) continue;
    const failures = await mapConcurrently(groups, async ({ name, endpoint }) => {
      // Unlike /readyz, discovery fails if the host rejects the token.
      const failure = await failureOf(endpoint, (client) =>
        client.text({ path: '/api', idleTimeoutMs: TIMEOUT_MS }),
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

/** The address of a cluster's estimator, as karmada-scheduler finds it. Undefined if its Service is unusable. */
function estimatorAddress(
  name: string,
  namespace: string,
  service: Service | undefined,
): HostAndPort | undefined {
  if (!service) return { host: `${name}.${namespace}.svc`, port: STOCK_ESTIMATOR_PORT };
  const port = service.spec?.ports?.find((it) => it.port === STOCK_ESTIMATOR_PORT)?.targetPort;
  return service.spec?.externalName && typeof port === 'number'
    ? { host: service.spec.externalName, port }
    : undefined;
}

export async function checkEstimators(
  installation: Installation,
  options: EstimatorServiceOptions,
): Promise<DoctorFinding[]> {
  const services = new Map(installation.services.map((service) => [service.metadata.name, service]));
  const addressFor = ({ metadata }: Cluster): HostAndPort | undefined => {
    const name = `${options.estimatorServicePrefix}-${metadata.name}`;
    return estimatorAddress(name, options.namespace, services.get(name));
  };
  const byAddress = Object.values(
    _.groupBy(installation.clusters, (cluster) => JSON.stringify(addressFor(cluster))),
  );
  const faults: DoctorFinding[] = [];
  const unanswered = await mapConcurrently(byAddress, async (clusters) => {
    const address = clusters[0] && addressFor(clusters[0]);
    const ours = ourWebhooks(installation).find(({ url }) => addressOf(url).host === address?.host);
    if (address && ours && clusters.some(isGroupCluster)) {
      faults.push(...(await checkTls('estimator', address, ours.ca)));
      return [];
    }
    // A stock estimator rejects a client without a certificate, which still shows that it is running.
    const isTlsRejection = (error: NodeJS.ErrnoException): boolean =>
      /^ERR_SSL|^ECONNRESET$/.test(error.code ?? '');
    const answers = address && (await handshake(address, undefined).then(() => true, isTlsRejection));
    return answers ? [] : clusters.map(({ metadata }) => metadata.name);
  });
  if (unanswered.flat().length > 0) {
    faults.push({
      cause: `no estimator answers for ${joinTruncated(unanswered.flat())}, so karmada-scheduler drops all estimates for a workload that may go there`,
      cure: 'run serve with --estimate-all-clusters, or deploy karmada-scheduler-estimator for each',
    });
  }
  return faults;
}
