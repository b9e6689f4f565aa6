import { EventEmitter } from 'node:events';
import { isDeepStrictEqual } from 'node:util';
import { ownerOfNamespace } from '../api/names.js';
import type { NodeGroup } from '../api/node-group.js';
import type { Host } from '../fleet/fleet.js';
import { Membership, type NodeMetadata } from '../groups/membership.js';
import { activeGroupOf } from '../groups/pods.js';
import { hasCode } from '../kube/errors.js';
import { Informer } from '../kube/informer.js';
import { isReady } from '../kube/pods.js';
import { NAMESPACES, NODES, PODS } from '../kube/resources.js';
import { indexBy } from '../kube/store.js';
import type { Namespace, Node, Pod } from '../kube/types.js';
import { CountMap, getOrCreate, interned } from '../util/collections.js';
import { messageOf } from '../util/errors.js';
import { sleep } from '../util/waiting.js';

interface CachedNode extends NodeMetadata {
  ready: boolean;
}

interface OwnedNamespace {
  /** The name on the host. */
  name: string;
  group: string;
  createdAt: string;
}

/** `pending` covers the first list, throttling and brief failures. Reconcilers then neither act nor report. */
type SyncState = 'synced' | 'pending' | 'unreachable';

// A watch is renewed every 30 s, and a failed one is tried again within 5 s.
const MAX_CACHE_AGE_MS = 45_000;
const MAX_RETRY_INTERVAL_MS = 7000;
const UNREACHABLE_AFTER_MS = 5000;
const POLL_MS = 1000;
const PENDING_POLL_MS = 50;

interface PodLocation {
  group: string;
  node: string;
}

const internLocation = interned((location: PodLocation) => location);
const noop = (): void => undefined;

/** The nodes, namespaces and pods of one host. Every replica keeps this cache, so that a new leader can act at once. */
export class HostCache extends EventEmitter<{
  node: [previous: CachedNode | undefined, current: CachedNode | undefined, name: string];
  /** A node has joined or left a group. */
  membership: [node: string, group: string];
  /** Work that was skipped while the host could not be read should be enqueued again. */
  syncState: [];
}> {
  readonly membership = new Membership((node, group) => this.emit('membership', node, group));
  readonly nodes: Informer<CachedNode, Node>;
  /** The namespaces that groups own, including those of deleted groups. */
  readonly namespaces: Informer<OwnedNamespace, Namespace>;
  readonly namespacesOf: (group: string) => OwnedNamespace[];
  readonly #pods: Informer<PodLocation, Pod>;
  /** By group, then by node. */
  readonly #podCounts = new Map<string, CountMap<string>>();
  #watchError: unknown;
  #failureCount = 0;
  #catchingUp = 0;
  #failingSince = -Infinity;
  #failedAt = -Infinity;

  constructor(readonly host: Host) {
    super();
    const { source, signal } = host;
    this.nodes = new Informer(source, NODES, {
      transform: (node): CachedNode => {
        const { name, labels, annotations } = node.metadata;
        return { name, labels, annotations, ready: isReady(node) };
      },
      signal,
    });
    this.nodes.onChange((previous, current, name) => {
      if (current) this.membership.setNode(current);
      else this.membership.deleteNode(name);
      this.emit('node', previous, current, name);
    });
    this.namespaces = new Informer(source, NAMESPACES, {
      transform: ({ metadata }) => {
        const group = ownerOfNamespace(metadata)?.group;
        return group === undefined
          ? undefined
          : { name: metadata.name, group, createdAt: metadata.creationTimestamp ?? '' };
      },
      signal,
    });
    this.namespacesOf = indexBy(this.namespaces, ({ group }) => group);
    const failed = (error: unknown): void => this.#recordFailure(error);
    const handler = { listStarted: noop, listed: noop, listEnded: noop, changed: noop, failed };
    source.subscribe(NODES, handler, { signal });
    this.#pods = new Informer(source, PODS, {
      transform: (pod) => {
        const group = activeGroupOf(pod);
        return group && pod.spec?.nodeName ? internLocation({ group, node: pod.spec.nodeName }) : undefined;
      },
      signal,
    });
    this.#pods.onChange((previous, current) => {
      if (previous) this.#countPod(previous, -1);
      if (current) this.#countPod(current, 1);
    });
  }

  get syncState(): SyncState {
    if (this.host.health.failure !== undefined) return 'unreachable';
    const isStale = this.nodes.ageMs() > MAX_CACHE_AGE_MS;
    if (!isStale && !this.#isFailing())
      return this.#catchingUp > 0 || !this.namespaces.synced ? 'pending' : 'synced';
    const isPersistent = isStale || performance.now() - this.#failingSince > UNREACHABLE_AFTER_MS;
    return isPersistent && this.#watchError !== undefined && !hasCode(this.#watchError, 429)
      ? 'unreachable'
      : 'pending';
  }

  /** The most recent error in reaching the host. */
  get failure(): string {
    return this.host.health.failure ?? messageOf(this.#watchError);
  }

  /** For a new leader, whose watch may be behind what the last one acted on. */
  markPendingUntilCaughtUp(): void {
    if (!this.nodes.synced) return;
    this.#catchingUp++;
    void this.nodes.catchUp().then(() => this.#catchingUp--);
  }

  /** Emits `syncState` now, and after each change until the signal aborts. The state depends on time, so it is polled. */
  async pollSyncState(signal: AbortSignal): Promise<void> {
    let previous: string | undefined;
    do {
      // An outage can begin and end between two polls, so a new failure counts as a change too.
      const current = `${this.syncState} ${this.syncState === 'synced' ? this.#failureCount : ''}`;
      if (current !== previous) this.emit('syncState');
      previous = current;
    } while (await sleep(this.syncState === 'pending' ? PENDING_POLL_MS : POLL_MS, signal));
  }

  /** Accepts a change to any group, whether or not it is on this host. */
  onGroupChange(previous: NodeGroup | undefined, current: NodeGroup | undefined, name: string): void {
    if (current?.spec.cluster !== this.host.name) this.membership.deleteGroup(name);
    else if (!isDeepStrictEqual(previous?.spec, current.spec)) this.membership.setGroup(name, current.spec);
  }

  readyNodesOf(group: string): number {
    let ready = 0;
    for (const name of this.membership.nodesOf(group)) if (this.nodes.get(name)?.ready) ready++;
    return ready;
  }

  /** Counts the group's pods on nodes outside the group. Undefined until the pods have been listed. */
  strayPodsOf(group: string): number | undefined {
    const members = this.membership.nodesOf(group);
    let strays = 0;
    for (const [node, pods] of this.#podCounts.get(group) ?? []) if (!members.has(node)) strays += pods;
    return this.#pods.synced ? strays : undefined;
  }

  #isFailing(): boolean {
    return performance.now() - this.#failedAt < Math.min(MAX_RETRY_INTERVAL_MS, this.nodes.ageMs());
  }

  #recordFailure(error: unknown): void {
    if (hasCode(error, 410)) return;
    if (!this.#isFailing()) this.#failingSince = performance.now();
    this.#failedAt = performance.now();
    this.#watchError = error;
    this.#failureCount++;
  }

  #countPod({ group, node }: PodLocation, change: number): void {
    const counts = getOrCreate(this.#podCounts, group, () => new CountMap<string>());
    counts.add(node, change);
    if (counts.size === 0) this.#podCounts.delete(group);
  }
}
