import { isDeepStrictEqual } from 'node:util';
import { LRUCache } from 'lru-cache';
import type { Logger } from 'pino';
import { nodeLabelOf } from '../../api/names.js';
import type { Host } from '../../fleet/fleet.js';
import { createTransport, type Route, type Transport } from '../../kube/endpoint.js';
import { NAMESPACES, NODES, PODS, type Resource } from '../../kube/resources.js';
import { labelOf } from '../../kube/selectors.js';
import { Feed } from '../memory/feed.js';
import { VOLUMES, type Scope, type View } from '../view/view.js';
import { checkSegment } from '../wire/call.js';
import { Access } from './access.js';
import { BriefCache } from './brief-cache.js';
import type { Answer } from './caller.js';
import { DependentClaims } from './dependent-claims.js';
import { Discovery } from './discovery.js';
import { Namespaces } from './namespaces.js';

const SWEEP_MS = 30_000;
const DISCOVERY_MS = 2000;
const LAST_DOCUMENTS = { maxSize: 8 * 2 ** 20, sizeCalculation: ({ body }: Answer) => body.length + 1024 };
const MAX_PINS_SEEN = 4096;
// Watched from the start and for good: the estimator needs them too, and shares these watches.
const ALWAYS_WATCHED: [Resource, Scope][] = [
  [NAMESPACES, 'namespace'],
  [NODES, 'node'],
  [PODS, 'namespaced'],
];

const collectionOf = ({ apiVersion, plural }: Omit<Resource, 'kind'>): string => `${apiVersion}/${plural}`;

/** An object's tolerations annotation at one version. */
export interface PinsSeen {
  version: number;
  pins?: string | undefined;
}

/** All that the gateway holds about one host. */
export class Site {
  readonly access = new Access();
  readonly discovery: Discovery;
  readonly namespaces: Namespaces;
  readonly documents = new BriefCache<Answer>(DISCOVERY_MS, ({ code }) => code === 200);
  /** By caller, path and headers: the last discovery document that was served. */
  readonly lastDocuments = new LRUCache<string, Answer>(LAST_DOCUMENTS);
  readonly claims: DependentClaims;
  /** The tolerations annotation of objects that passed lately, which saves a write a read. */
  readonly #pinsSeen = new Map<string, PinsSeen>();
  readonly #feeds = new Map<string, Feed>();
  readonly #turns = new Map<string, Promise<unknown>>();
  /** For each namespace that a volume in memory names, the plain name that it was taken to have, if any. */
  readonly #assumedByVolumes = new Map<string, string | undefined>();
  #link?: { route: Route; transport: Transport };

  constructor(
    readonly host: Host,
    readonly log: Logger,
  ) {
    this.discovery = new Discovery(host.client);
    this.namespaces = new Namespaces(host);
    this.claims = new DependentClaims(host);
    for (const [of, scope] of ALWAYS_WATCHED) this.feedOf(of, of.plural, scope);
    this.namespaces.onOwnerChange((name) => this.#reviewVolumes(name), host.signal);
    const sweeper = setInterval(() => this.#sweep(), SWEEP_MS).unref();
    host.signal.addEventListener('abort', () => {
      clearInterval(sweeper);
      for (const feed of this.#feeds.values()) feed.stop();
      this.#link?.transport.agent.destroy();
    });
  }

  /** Connections that present no certificate, so the host sees only what a caller's headers say. */
  async transport(): Promise<Transport> {
    const { route } = await this.host.client.endpoint();
    if (!this.#link || !isDeepStrictEqual(this.#link.route, route))
      this.#link = { route, transport: createTransport(route) };
    return this.#link.transport;
  }

  runningFeed(of: Omit<Resource, 'kind'>): Feed | undefined {
    const feed = this.#feeds.get(collectionOf(of));
    return feed?.isStopped ? undefined : feed;
  }

  /** Starts an upstream watch if there is none, so only for a caller whom the host has authorised. */
  feedOf(of: Resource, resource: string, scope: Scope): Feed {
    const plainNameOf = resource === VOLUMES ? this.#assumeForVolume : this.namespaces.plainNameOf;
    const feed =
      this.runningFeed(of) ?? new Feed(this, of, { host: this.host.name, resource, scope, plainNameOf });
    this.#feeds.set(collectionOf(of), feed);
    if (this.host.signal.aborted) feed.stop();
    return feed;
  }

  notePins(of: Omit<Resource, 'kind'>, key: string, seen: PinsSeen): void {
    if (this.#pinsSeen.size >= MAX_PINS_SEEN) this.#pinsSeen.clear();
    this.#pinsSeen.set(`${collectionOf(of)} ${key}`, seen);
  }

  /** The latest that is known without asking the host. */
  pinsOf(of: Omit<Resource, 'kind'>, key: string): PinsSeen | undefined {
    const [watched, seen] = [
      this.runningFeed(of)?.shelves?.get(key),
      this.#pinsSeen.get(`${collectionOf(of)} ${key}`),
    ];
    return watched && watched.version >= (seen?.version ?? 0) ? watched : seen;
  }

  isKnownMember(group: string, node: string): boolean {
    return this.runningFeed(NODES)?.shelves?.get(node)?.seenBy(group) !== undefined;
  }

  async isMember(group: string, node: string): Promise<boolean> {
    if (this.isKnownMember(group, node)) return true;
    const fresh = await this.host.client.find(NODES, { name: checkSegment(node) });
    return labelOf(fresh?.metadata.labels, nodeLabelOf(group)) === 'true';
  }

  /** Runs work for one key after another, so that groups that claim one object at once do not all conflict. */
  inTurn<T>(key: string, work: () => Promise<T>): Promise<T> {
    const result = (this.#turns.get(key) ?? Promise.resolve()).then(work);
    const leave = (): boolean => this.#turns.get(key) === turn && this.#turns.delete(key);
    const turn = result.then(leave, leave);
    this.#turns.set(key, turn);
    return result;
  }

  readonly #assumeForVolume: View['plainNameOf'] = (hostName) => {
    const plainName = this.namespaces.presentNameOf(hostName);
    this.#assumedByVolumes.set(hostName, plainName);
    return plainName;
  };

  /** A volume changes hands with its namespace and has no event for that, so only a new list can tell a client. */
  #reviewVolumes(hostName: string): void {
    const assumed = this.#assumedByVolumes;
    if (!assumed.has(hostName) || assumed.get(hostName) === this.namespaces.presentNameOf(hostName)) return;
    assumed.clear();
    this.runningFeed({ apiVersion: 'v1', plural: VOLUMES })?.stop();
  }

  #sweep(): void {
    this.namespaces.sweep();
    for (const [key, feed] of this.#feeds) {
      feed.sweep();
      if (feed.isIdle && !ALWAYS_WATCHED.some(([of]) => of === feed.of)) feed.stop();
      if (feed.isStopped) this.#feeds.delete(key);
    }
  }
}
