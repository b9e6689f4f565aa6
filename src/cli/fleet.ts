import { setMaxListeners } from 'node:events';
import type { Logger } from 'pino';
import type { Fleet, Host } from '../groups/fleet.js';
import { GROUP_LABEL } from '../groups/names.js';
import { NODE_GROUPS, type NodeGroup } from '../groups/node-group.js';
import { Client } from '../kube/client.js';
import type { Endpoint } from '../kube/endpoint.js';
import { Informer, withoutManagedFields } from '../kube/informer.js';
import { LiveSource } from '../kube/live-source.js';
import { CLUSTERS, SECRETS } from '../kube/resources.js';
import { parseLabelSelector } from '../kube/selector-text.js';
import { labelOf, meetsAll, type Requirement } from '../kube/selectors.js';
import type { Cluster, Secret, SecretReference } from '../kube/types.js';

export interface FleetOptions {
  log: Logger;
  signal: AbortSignal;
  hosts?: string | undefined;
  estimateAllClusters?: boolean | undefined;
  localHost?: string | undefined;
  localKubeconfig?: string | undefined;
  /** Told of each answer from a host. */
  onHostAnswer?: (method: string, code: number) => void;
}

export interface ServedHost extends Host {
  source: LiveSource;
}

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
  readonly groups: Informer<NodeGroup, NodeGroup>;
  readonly clusters: Informer<Cluster, Cluster>;
  readonly #hostSelector: Requirement[];
  readonly #links = new Map<string, { secretRef: SecretReference; stop: AbortController }>();
  readonly #served = new Map<string, ServedHost>();
  readonly #starters = new Set<(host: Host) => void>();

  constructor(
    readonly karmada: Client,
    private readonly options: FleetOptions,
  ) {
    const { log, signal } = options;
    this.#hostSelector = parseLabelSelector(options.hosts ?? '');
    this.karmadaSource = new LiveSource(karmada, log);
    this.groups = new Informer(this.karmadaSource, NODE_GROUPS, { keep: withoutManagedFields, signal });
    this.clusters = new Informer<Cluster, Cluster>(this.karmadaSource, CLUSTERS, {
      keep: (cluster) => ({
        ...withoutManagedFields(cluster),
        status: { conditions: cluster.status?.conditions },
      }),
      signal,
    });
    this.groups.onChange((previous, current) => {
      const group = current ?? previous;
      if (group && !(previous && current)) this.#reconsider(group.spec.cluster);
    });
    this.clusters.onChange((_previous, _current, name) => this.#reconsider(name));
    signal.addEventListener('abort', () => this.#links.forEach(({ stop }) => stop.abort()));
  }

  hosts(): ServedHost[] {
    return [...this.#served.values()];
  }

  isOurs(host: string): boolean {
    const cluster = this.clusters.get(host);
    return cluster?.spec.syncMode !== 'Pull' && meetsAll(cluster?.metadata.labels, this.#hostSelector);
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

  #isNeeded({ metadata: { name, labels } }: Cluster): boolean {
    if (labelOf(labels, GROUP_LABEL) !== undefined || !this.isOurs(name)) return false;
    return (
      this.options.estimateAllClusters === true ||
      [...this.groups.values()].some((it) => it.spec.cluster === name)
    );
  }

  #reconsider(name: string): void {
    const cluster = this.clusters.get(name);
    const secretRef = cluster && this.#isNeeded(cluster) ? cluster.spec.secretRef : undefined;
    const link = this.#links.get(name);
    if (link?.secretRef.name === secretRef?.name && link?.secretRef.namespace === secretRef?.namespace)
      return;
    this.#links.delete(name);
    this.#served.delete(name);
    link?.stop.abort();
    if (secretRef) this.#connect(name, secretRef);
  }

  #connect(name: string, secretRef: SecretReference): void {
    const stop = new AbortController();
    const { signal } = stop;
    setMaxListeners(0, signal);
    this.#links.set(name, { secretRef, stop });
    const secrets = new Informer(this.karmadaSource, SECRETS, {
      namespace: secretRef.namespace,
      fieldSelector: `metadata.name=${secretRef.name}`,
      keep: withoutManagedFields,
      signal,
    });
    const client = new Client(async () => {
      await secrets.whenSynced;
      const [cluster, secret] = [this.clusters.get(name), secrets.get(secretRef.name, secretRef.namespace)];
      if (!cluster || !secret) throw new Error(`the Secret ${secretRef.name} of the host ${name} is missing`);
      return endpointOf(cluster, secret);
    }, this.options.onHostAnswer);
    signal.addEventListener('abort', () => client.close());
    const host = {
      name,
      client,
      source: new LiveSource(client, this.options.log.child({ host: name })),
      signal,
    };
    this.#served.set(name, host);
    for (const start of this.#starters) start(host);
  }
}
