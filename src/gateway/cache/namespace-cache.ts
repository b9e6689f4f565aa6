import { GROUP_LABEL, NAMESPACE_ANNOTATION } from '../../api/labels.js';
import { groupInName, hostNamespaceOf, ownerOfNamespace } from '../../api/names.js';
import type { Host } from '../../fleet/fleet.js';
import { hasCode } from '../../kube/errors.js';
import { NAMESPACES } from '../../kube/resources.js';
import type { KubeObject } from '../../kube/types.js';

interface NamespaceRecord {
  /** The name inside its group. Undefined if the namespace only has a name like a group's. */
  plainName: string | undefined;
  version: number;
  deletedAt?: number;
}

// A deleted namespace stays cached, because events for its objects may still arrive.
const DELETED_TTL_MS = 600_000;

/** Which group owns each of a host's namespaces. Only namespaces named like a group's are cached. */
export class NamespaceCache {
  synced = false;
  readonly whenSynced: Promise<void>;
  readonly #records = new Map<string, NamespaceRecord>();
  readonly #listeners = new Set<(hostName: string) => void>();

  constructor(private readonly host: Host) {
    let resolveSynced: () => void;
    this.whenSynced = new Promise((resolve) => (resolveSynced = resolve));
    let notListed = new Set<string>();
    host.source.subscribe(
      NAMESPACES,
      {
        listStarted: () => (notListed = new Set(this.#records.keys())),
        listed: (namespace) => {
          // A list always wins: after a restore of the host's etcd, the correct version is lower than the cached one.
          const stale =
            notListed.delete(namespace.metadata.name) && this.#records.get(namespace.metadata.name);
          if (stale) stale.version = 0;
          this.record(namespace);
        },
        listEnded: () => {
          for (const name of notListed) {
            const cached = this.#records.get(name);
            if (cached) this.#set(name, { deletedAt: performance.now(), ...cached });
          }
          notListed.clear();
          this.synced = true;
          resolveSynced();
        },
        changed: (type, namespace) => this.record(namespace, type === 'DELETED'),
      },
      { signal: host.signal },
    );
  }

  /** The name inside its group. It is still returned for a while after the namespace is deleted. */
  readonly plainNameOf = (hostName: string): string | undefined => this.#records.get(hostName)?.plainName;

  /** The name inside its group, only while the namespace exists. Unlike `plainNameOf`, all replicas agree on it. */
  readonly livePlainNameOf = (hostName: string): string | undefined => {
    const cached = this.#records.get(hostName);
    return cached?.deletedAt === undefined ? cached?.plainName : undefined;
  };

  /** Whether `plainNameOf` can be trusted without asking the host. */
  isResolved(hostName: string): boolean {
    const cached = this.#records.get(hostName);
    return cached ? cached.deletedAt === undefined : groupInName(hostName) === undefined;
  }

  isCached(hostName: string): boolean {
    return this.#records.has(hostName);
  }

  /** Whether the group is known to have this namespace now. */
  has(group: string, namespace: string): boolean {
    return this.livePlainNameOf(hostNamespaceOf(group, namespace)) === namespace;
  }

  /** Reads one namespace from the host, since the watch may be behind. Returns whether it exists. */
  async refresh(hostName: string): Promise<boolean> {
    const namespace = await this.host.client.find(NAMESPACES, { name: hostName }, this.host.signal);
    if (namespace) this.record(namespace);
    return namespace !== undefined;
  }

  /** Lists the group's namespaces on the host. Returns their host names, and those of recently deleted ones. */
  async listFor(group: string): Promise<string[]> {
    const labelSelector = `${GROUP_LABEL}=${group}`;
    for (const namespace of await this.host.client.list(NAMESPACES, { labelSelector }))
      this.record(namespace);
    const names: string[] = [];
    for (const [name, { plainName }] of this.#records)
      if (plainName && name.startsWith(`${group}--`)) names.push(name);
    return names;
  }

  async create(group: string, namespace: string): Promise<void> {
    const name = hostNamespaceOf(group, namespace);
    const metadata = {
      name,
      labels: { [GROUP_LABEL]: group },
      annotations: { [NAMESPACE_ANNOTATION]: namespace },
    };
    try {
      this.record(await this.host.client.create(NAMESPACES, { metadata }));
    } catch (error) {
      if (!hasCode(error, 409)) throw error;
      await this.refresh(name);
    }
  }

  /** Caches a namespace from a watch event or a response, unless a later version is cached. */
  record({ metadata }: KubeObject, isDeleted = false): void {
    const { name } = metadata;
    if (groupInName(name) === undefined) return;
    const version = Number(metadata.resourceVersion);
    const cached = this.#records.get(name);
    if (cached && cached.version > version) return;
    // A response must not bring back a namespace that was deleted at the same version.
    if (cached?.version === version && cached.deletedAt !== undefined) return;
    const plainName = ownerOfNamespace(metadata)?.namespace;
    this.#set(name, { plainName, version, ...(isDeleted && { deletedAt: performance.now() }) });
  }

  /** Calls the listener when a namespace is created or deleted, or its owner changes. */
  onOwnerChange(listener: (hostName: string) => void, signal: AbortSignal): void {
    this.#listeners.add(listener);
    signal.addEventListener('abort', () => this.#listeners.delete(listener), { once: true });
  }

  sweep(): void {
    const cutoff = performance.now() - DELETED_TTL_MS;
    for (const [name, { deletedAt = Infinity }] of this.#records)
      if (deletedAt < cutoff) this.#records.delete(name);
  }

  #set(name: string, cached: NamespaceRecord): void {
    const before = this.#records.get(name);
    this.#records.set(name, cached);
    if (before?.plainName !== cached.plainName || before?.deletedAt !== cached.deletedAt)
      for (const listener of this.#listeners) listener(name);
  }
}
