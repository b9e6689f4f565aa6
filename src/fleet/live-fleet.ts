import { setMaxListeners } from 'node:events';
import { isDeepStrictEqual } from 'node:util';
import type { Logger } from 'pino';
import { GROUP_LABEL } from '../api/labels.js';
import { NODE_GROUP_SETS, type NodeGroupSet } from '../api/node-group-set.js';
import { NODE_GROUPS, type NodeGroup } from '../api/node-group.js';
import { Client } from '../kube/client.js';
import type { Endpoint, EndpointProvider } from '../kube/endpoint.js';
import { HealthProbe } from '../kube/health-probe.js';
import { Informer, withoutManagedFields } from '../kube/informer.js';
import { kubeconfigEndpoint } from '../kube/kubeconfig.js';
import { LiveSource } from '../kube/live-source.js';
import { CLUSTERS, SECRETS } from '../kube/resources.js';
import { parseLabelSelector } from '../kube/selector-text.js';
import { labelOf, meetsAll, type Requirement } from '../kube/selectors.js';
import type { Cluster, Secret, SecretReference } from '../kube/types.js';
import { SetMap } from '../util/set-map.js';
import { EffectiveGroups } from './effective-groups.js';
import type { Fleet, Host } from './fleet.js';

export interface FleetOptions {
  log: Logger;
  signal: AbortSignal;
  hosts?: string | undefined;
  estimateAllClusters?: boolean | undefined;
  localHost?: string | undefined;
  localKubeconfig?: string | undefined;
  /** Called for each response from a host. */
  onHostResponse?: (method: string, code: number) => void;
}

export interface ServedHost extends Host {
  source: LiveSource;
}

type Credentials = SecretReference | 'local';

/** How Karmada itself would call a member cluster. */
export function endpointOf({ spec }: Cluster, { data }: Secret): Endpoint {
  const text = (key: string): string => Buffer.from(data?.[key] ?? '', 'base64').toString();
  return {
    route: {
      server: spec.apiEndpoint ?? '',
      ca: text('caBundle') || undefined,
      insecure: spec.insecureSkipTLSVerification,
      proxy: spec.proxyURL ? { url: spec.proxyURL, headers: spec.proxyHeader } : undefined,
    },
    headers: { authorization: `Bearer ${text('token').trim()}` },
  };
}

/** Follows Karmada's groups and Clusters, and keeps a connection to each host that is needed. */
export class LiveFleet implements Fleet {
  readonly karmadaSource: LiveSource;
  readonly groups: EffectiveGroups;
  readonly storedGroups: Informer<NodeGroup, NodeGroup>;
  readonly sets: Informer<NodeGroupSet, NodeGroupSet>;
  readonly clusters: Informer<Cluster, Cluster>;
  readonly #hostSelector: Requirement[];
  readonly #connections = new Map<string, { credentials: Credentials; stop: AbortController }>();
  /** By host: the groups and sets that name it. */
  readonly #users = new SetMap();
  readonly #served = new Map<string, ServedHost>();
  readonly #starters = new Set<(host: Host) => void>();

  constructor(
    readonly karmada: Client,
    private readonly options: FleetOptions,
  ) {
    const { log, signal } = options;
    this.#hostSelector = parseLabelSelector(options.hosts ?? '');
    this.karmadaSource = new LiveSource(karmada, log);
    this.storedGroups = new Informer(this.karmadaSource, NODE_GROUPS, {
      transform: withoutManagedFields,
      signal,
    });
    this.sets = new Informer(this.karmadaSource, NODE_GROUP_SETS, {
      transform: withoutManagedFields,
      signal,
    });
    this.groups = new EffectiveGroups(this.storedGroups, this.sets);
    this.clusters = new Informer<Cluster, Cluster>(this.karmadaSource, CLUSTERS, {
      transform: (cluster) => ({
        ...withoutManagedFields(cluster),
        status: { conditions: cluster.status?.conditions },
      }),
      signal,
    });
    this.groups.onChange((previous, current, name) => this.#trackUser(`group ${name}`, previous, current));
    this.sets.onChange((previous, current, name) => this.#trackUser(`set ${name}`, previous, current));
    this.clusters.onChange((_previous, _current, name) => this.#syncConnection(name));
    signal.addEventListener('abort', () => this.#connections.forEach(({ stop }) => stop.abort()));
  }

  /** Call it once every component has called `perHost`, so that all of them share each host's watches. */
  start(): void {
    this.karmadaSource.start();
  }

  hosts(): ServedHost[] {
    return [...this.#served.values()];
  }

  isOurs(host: string): boolean {
    if (this.options.localHost !== undefined) return host === this.options.localHost;
    return this.clusters.get(host)?.spec.syncMode !== 'Pull' && this.isSelected(host);
  }

  isSelected(host: string): boolean {
    return meetsAll(this.clusters.get(host)?.metadata.labels, this.#hostSelector);
  }

  perHost<T>(start: (host: Host) => T, signal?: AbortSignal): (host: string) => T | undefined {
    const results = new WeakMap<Host, T>();
    const starter = (host: Host): void => void results.set(host, start(host));
    this.#served.forEach(starter);
    this.#starters.add(starter);
    signal?.addEventListener('abort', () => this.#starters.delete(starter), { once: true });
    return (name) => {
      const host = this.#served.get(name);
      return host && results.get(host);
    };
  }

  #trackUser(user: string, previous?: NodeGroup | NodeGroupSet, current?: NodeGroup | NodeGroupSet): void {
    // A relist can show an object that was deleted and recreated, for another host, as one change.
    if (previous?.spec.cluster === current?.spec.cluster) return;
    if (previous) this.#users.delete(previous.spec.cluster, user);
    if (current) this.#users.add(current.spec.cluster, user);
    for (const it of [previous, current]) if (it) this.#syncConnection(it.spec.cluster);
  }

  /** Undefined for a host that need not or cannot be served. */
  #credentialsFor(name: string): Credentials | undefined {
    const cluster = this.clusters.get(name);
    const isNeeded = this.options.estimateAllClusters === true || this.#users.get(name).size > 0;
    if (!isNeeded || !this.isOurs(name) || labelOf(cluster?.metadata.labels, GROUP_LABEL) !== undefined)
      return undefined;
    return this.options.localHost === undefined ? cluster?.spec.secretRef : 'local';
  }

  #syncConnection(name: string): void {
    const credentials = this.#credentialsFor(name);
    const connection = this.#connections.get(name);
    if (isDeepStrictEqual(connection?.credentials, credentials)) return;
    this.#connections.delete(name);
    this.#served.delete(name);
    connection?.stop.abort();
    if (credentials) this.#connect(name, credentials);
  }

  #localEndpoint(): EndpointProvider {
    const { localKubeconfig: kubeconfig } = this.options;
    let provider: EndpointProvider | undefined;
    return async () => (provider ??= await kubeconfigEndpoint({ kubeconfig }))();
  }

  #joinedEndpoint(name: string, secretRef: SecretReference, signal: AbortSignal): EndpointProvider {
    const secrets = new Informer(this.karmadaSource, SECRETS, {
      namespace: secretRef.namespace,
      fieldSelector: `metadata.name=${secretRef.name}`,
      transform: withoutManagedFields,
      signal,
    });
    // The last one seen: a foreground deletion of the host takes its Secret before its groups are finalized.
    let secret: Secret | undefined;
    secrets.onChange((_previous, current) => (secret = current ?? secret));
    let last: { cluster: Cluster; secret: Secret; endpoint: Endpoint } | undefined;
    return async () => {
      await secrets.whenSynced;
      const cluster = this.clusters.get(name);
      if (!cluster || !secret) throw new Error(`the Secret ${secretRef.name} of the host ${name} is missing`);
      if (last?.cluster !== cluster || last.secret !== secret)
        last = { cluster, secret, endpoint: endpointOf(cluster, secret) };
      return last.endpoint;
    };
  }

  #connect(name: string, credentials: Credentials): void {
    const stop = new AbortController();
    const { signal } = stop;
    setMaxListeners(0, signal);
    this.#connections.set(name, { credentials, stop });
    const endpoint =
      credentials === 'local' ? this.#localEndpoint() : this.#joinedEndpoint(name, credentials, signal);
    const client = new Client(endpoint, this.options.onHostResponse);
    signal.addEventListener('abort', () => client.close());
    const log = this.options.log.child({ host: name });
    const health = new HealthProbe(endpoint, signal).on('change', () => {
      if (health.failure === undefined) log.info('the host answers again');
      else log.warn({ error: health.failure }, 'the host does not answer');
    });
    const host = { name, client, source: new LiveSource(client, log), health, signal };
    this.#served.set(name, host);
    for (const start of this.#starters) start(host);
    host.source.start();
  }
}
