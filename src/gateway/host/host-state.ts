import { LRUCache } from 'lru-cache';
import type { Logger } from 'pino';
import { nodeLabelOf } from '../../api/names.js';
import type { Host } from '../../fleet/fleet.js';
import { TransportCache, type Transport } from '../../kube/endpoint.js';
import { NAMESPACES, NODES, PODS, type Resource } from '../../kube/resources.js';
import { labelOf } from '../../kube/selectors.js';
import { DependentClaims } from '../cache/dependent-claims.js';
import { NamespaceCache } from '../cache/namespace-cache.js';
import { WatchCache } from '../cache/watch-cache.js';
import { VOLUMES_NAME, type Scope, type View } from '../translate/view.js';
import { checkSegment } from '../wire/request-info.js';
import { AccessReviewer } from './access-reviewer.js';
import type { HostResponse } from './caller.js';
import { Discovery } from './discovery.js';
import { PromiseCache } from './promise-cache.js';

const SWEEP_INTERVAL_MS = 30_000;
const DISCOVERY_TTL_MS = 2000;
const LAST_DOCUMENTS = {
  maxSize: 8 * 2 ** 20,
  sizeCalculation: ({ body }: HostResponse) => body.length + 1024,
};
const MAX_KNOWN_PINS = 4096;
// These caches start at once and never stop. The estimator needs the same watches, and shares them.
const ALWAYS_WATCHED: [Resource, Scope][] = [
  [NAMESPACES, 'namespace'],
  [NODES, 'node'],
  [PODS, 'namespaced'],
];

const collectionOf = ({ apiVersion, plural }: Omit<Resource, 'kind'>): string => `${apiVersion}/${plural}`;

/** An object's tolerations annotation at one version. */
interface KnownPins {
  version: number;
  pins?: string | undefined;
}

/** The gateway's caches and connections for one host. */
export class HostState {
  readonly access = new AccessReviewer();
  readonly discovery: Discovery;
  readonly namespaces: NamespaceCache;
  readonly documents = new PromiseCache<HostResponse>(DISCOVERY_TTL_MS, ({ code }) => code === 200);
  /** The last discovery document that was served, by caller, path and headers. */
  readonly lastDocuments = new LRUCache<string, HostResponse>(LAST_DOCUMENTS);
  readonly claims: DependentClaims;
  /** The tolerations annotation of objects in recent responses. It lets a write skip reading the object first. */
  readonly #knownPins = new LRUCache<string, KnownPins>({ max: MAX_KNOWN_PINS });
  readonly #caches = new Map<string, WatchCache>();
  readonly #locks = new Map<string, Promise<unknown>>();
  /** For each namespace that a cached volume refers to, the plain name that was used to translate the volume. */
  readonly #namesUsedByVolumes = new Map<string, string | undefined>();
  readonly #transports = new TransportCache();

  constructor(
    readonly host: Host,
    readonly log: Logger,
  ) {
    this.discovery = new Discovery(host.client);
    this.namespaces = new NamespaceCache(host);
    this.claims = new DependentClaims(host);
    for (const [of, scope] of ALWAYS_WATCHED) this.ensureCache(of, of.plural, scope);
    this.namespaces.onOwnerChange((name) => this.#restartVolumesIfOwnerChanged(name), host.signal);
    const sweeper = setInterval(() => this.#sweep(), SWEEP_INTERVAL_MS).unref();
    host.signal.addEventListener('abort', () => {
      clearInterval(sweeper);
      for (const cache of this.#caches.values()) cache.stop();
      this.#transports.close();
    });
  }

  /** Connections without a client certificate, so that the host authenticates only the caller's headers. */
  async transport(): Promise<Transport> {
    const { route } = await this.host.client.endpoint();
    return this.#transports.get(route);
  }

  runningCache(of: Omit<Resource, 'kind'>): WatchCache | undefined {
    const cache = this.#caches.get(collectionOf(of));
    return cache?.isStopped ? undefined : cache;
  }

  /** Starts a watch of the host if there is none, so the caller must have been authorised. */
  ensureCache(of: Resource, resource: string, scope: Scope): WatchCache {
    const plainNameOf = resource === VOLUMES_NAME ? this.#plainNameForVolume : this.namespaces.plainNameOf;
    const cache =
      this.runningCache(of) ??
      new WatchCache(this, of, { host: this.host.name, resource, scope, plainNameOf });
    this.#caches.set(collectionOf(of), cache);
    if (this.host.signal.aborted) cache.stop();
    return cache;
  }

  recordPins(of: Omit<Resource, 'kind'>, key: string, recorded: KnownPins): void {
    this.#knownPins.set(`${collectionOf(of)} ${key}`, recorded);
  }

  /** The object's latest tolerations annotation that is known without a call to the host. */
  pinsOf(of: Omit<Resource, 'kind'>, key: string): KnownPins | undefined {
    const cached = this.runningCache(of)?.store?.get(key);
    const recorded = this.#knownPins.get(`${collectionOf(of)} ${key}`);
    return cached && cached.version >= (recorded?.version ?? 0) ? cached : recorded;
  }

  isKnownMember(group: string, node: string): boolean {
    return this.runningCache(NODES)?.store?.get(node)?.projectFor(group) !== undefined;
  }

  async isMember(group: string, node: string): Promise<boolean> {
    if (this.isKnownMember(group, node)) return true;
    const fresh = await this.host.client.find(NODES, { name: checkSegment(node) });
    return labelOf(fresh?.metadata.labels, nodeLabelOf(group)) === 'true';
  }

  /** Runs one task at a time for each key, so that groups that claim one object together do not all conflict. */
  runExclusive<T>(key: string, work: () => Promise<T>): Promise<T> {
    const result = (this.#locks.get(key) ?? Promise.resolve()).then(work);
    const release = (): boolean => this.#locks.get(key) === lock && this.#locks.delete(key);
    const lock = result.then(release, release);
    this.#locks.set(key, lock);
    return result;
  }

  readonly #plainNameForVolume: View['plainNameOf'] = (hostName) => {
    const plainName = this.namespaces.livePlainNameOf(hostName);
    this.#namesUsedByVolumes.set(hostName, plainName);
    return plainName;
  };

  /** A volume moves to another group with its namespace. It gets no event for that, so clients must list again. */
  #restartVolumesIfOwnerChanged(hostName: string): void {
    const used = this.#namesUsedByVolumes;
    if (!used.has(hostName) || used.get(hostName) === this.namespaces.livePlainNameOf(hostName)) return;
    used.clear();
    this.runningCache({ apiVersion: 'v1', plural: VOLUMES_NAME })?.stop();
  }

  #sweep(): void {
    this.namespaces.sweep();
    for (const [key, cache] of this.#caches) {
      cache.sweep();
      if (cache.isIdle && !ALWAYS_WATCHED.some(([of]) => of === cache.of)) cache.stop();
      if (cache.isStopped) this.#caches.delete(key);
    }
  }
}
