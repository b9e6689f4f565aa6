import { GROUP_LABEL, NAMESPACE_ANNOTATION } from '../../api/labels.js';
import { groupInName, hostNamespaceOf, ownerOfNamespace } from '../../api/names.js';
import type { Host } from '../../fleet/fleet.js';
import { hasCode } from '../../kube/errors.js';
import { NAMESPACES } from '../../kube/resources.js';
import type { KubeObject } from '../../kube/types.js';

interface Known {
  /** The name inside its group; undefined for a look-alike. */
  plainName: string | undefined;
  version: number;
  goneAt?: number;
}

// Events of a deleted namespace's objects may still be on their way.
const REMEMBER_GONE_MS = 600_000;

/** Which of a host's namespaces are whose. It keeps only names that could be a group's. */
export class Namespaces {
  synced = false;
  readonly whenSynced: Promise<void>;
  readonly #known = new Map<string, Known>();
  readonly #listeners = new Set<(hostName: string) => void>();

  constructor(private readonly host: Host) {
    let announceSynced: () => void;
    this.whenSynced = new Promise((resolve) => (announceSynced = resolve));
    let notListed = new Set<string>();
    host.source.subscribe(
      NAMESPACES,
      {
        listStarted: () => (notListed = new Set(this.#known.keys())),
        listed: (namespace) => {
          // After a restore of the host's storage, the listed version is lower and yet right.
          const stale = notListed.delete(namespace.metadata.name) && this.#known.get(namespace.metadata.name);
          if (stale) stale.version = 0;
          this.note(namespace);
        },
        listEnded: () => {
          for (const name of notListed) {
            const known = this.#known.get(name);
            if (known) this.#keep(name, { goneAt: performance.now(), ...known });
          }
          notListed.clear();
          this.synced = true;
          announceSynced();
        },
        changed: (type, namespace) => this.note(namespace, type === 'DELETED'),
      },
      { signal: host.signal },
    );
  }

  /** The name inside its group, also for a while after the namespace is gone. */
  readonly plainNameOf = (hostName: string): string | undefined => this.#known.get(hostName)?.plainName;

  /** The name inside its group, only while the namespace exists. Unlike `plainNameOf`, alike on all replicas. */
  readonly presentNameOf = (hostName: string): string | undefined => {
    const known = this.#known.get(hostName);
    return known?.goneAt === undefined ? known?.plainName : undefined;
  };

  /** Whether `plainNameOf` can be trusted without asking the host. */
  isSettled(hostName: string): boolean {
    const known = this.#known.get(hostName);
    return known ? known.goneAt === undefined : groupInName(hostName) === undefined;
  }

  isRemembered(hostName: string): boolean {
    return this.#known.has(hostName);
  }

  /** Whether the group is known to have this namespace now. */
  has(group: string, namespace: string): boolean {
    return this.presentNameOf(hostNamespaceOf(group, namespace)) === namespace;
  }

  /** Reads one namespace from the host, since the watch may be behind. Returns whether it exists. */
  async refresh(hostName: string): Promise<boolean> {
    const namespace = await this.host.client.find(NAMESPACES, { name: hostName }, this.host.signal);
    if (namespace) this.note(namespace);
    return namespace !== undefined;
  }

  /** The host's names of all that the group has now, by a fresh read, or had a moment ago. */
  async allOf(group: string): Promise<string[]> {
    const labelSelector = `${GROUP_LABEL}=${group}`;
    for (const namespace of await this.host.client.list(NAMESPACES, { labelSelector })) this.note(namespace);
    const names: string[] = [];
    for (const [name, { plainName }] of this.#known)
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
      this.note(await this.host.client.create(NAMESPACES, { metadata }));
    } catch (error) {
      if (!hasCode(error, 409)) throw error;
      await this.refresh(name);
    }
  }

  /** Takes in a namespace from any source, unless a later version is known. */
  note({ metadata }: KubeObject, isGone = false): void {
    const { name } = metadata;
    if (groupInName(name) === undefined) return;
    const [before, version] = [this.#known.get(name), Number(metadata.resourceVersion)];
    if (before && (before.goneAt === undefined ? before.version > version : before.version >= version))
      return;
    const plainName = ownerOfNamespace(metadata)?.namespace;
    this.#keep(name, { plainName, version, ...(isGone && { goneAt: performance.now() }) });
  }

  /** Calls back when a namespace comes, goes or changes hands. */
  onOwnerChange(listener: (hostName: string) => void, signal: AbortSignal): void {
    this.#listeners.add(listener);
    signal.addEventListener('abort', () => this.#listeners.delete(listener), { once: true });
  }

  sweep(): void {
    const cutoff = performance.now() - REMEMBER_GONE_MS;
    for (const [name, { goneAt = Infinity }] of this.#known) if (goneAt < cutoff) this.#known.delete(name);
  }

  #keep(name: string, known: Known): void {
    const before = this.#known.get(name);
    this.#known.set(name, known);
    if (before?.plainName !== known.plainName || before?.goneAt !== known.goneAt)
      for (const listener of this.#listeners) listener(name);
  }
}
