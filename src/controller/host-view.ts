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
import { getOrCreate, interned, CountMap } from '../util/collections.js';
import { messageOf } from '../util/errors.js';

export interface KnownNode extends NodeMetadata {
  ready: boolean;
}

export interface OwnedNamespace {
  /** On the host. */
  name: string;
  group: string;
  createdAt: string;
}

/** `unsure` covers the first list, throttling and brief failures: too early both to act and to report. */
export type Reach = 'current' | 'unsure' | 'unreachable';

// A watch is renewed every 30 s, and a failed one is tried again within 5 s.
const LONGEST_SILENCE_MS = 45_000;
const LONGEST_RETRY_MS = 7000;
const PATIENCE_MS = 5000;

/** A pod's group and node. */
interface Seat {
  group: string;
  node: string;
}

const sharedSeat = interned((seat: Seat) => seat);
const ignore = (): void => undefined;

/** What the controller knows of a host. Every replica keeps it, so that a new leader can act at once. */
export class HostView extends EventEmitter<{
  node: [previous: KnownNode | undefined, current: KnownNode | undefined, name: string];
  move: [node: string, group: string];
}> {
  readonly membership = new Membership((node, group) => this.emit('move', node, group));
  readonly nodes: Informer<KnownNode, Node>;
  /** Those that groups own, deleted groups too. */
  readonly namespaces: Informer<OwnedNamespace, Namespace>;
  readonly namespacesOf: (group: string) => OwnedNamespace[];
  failures = 0;
  readonly #pods: Informer<Seat, Pod>;
  /** By group, then by node. */
  readonly #podCounts = new Map<string, CountMap<string>>();
  #watchError: unknown;
  #catchingUp = 0;
  #failingSince = -Infinity;
  #failedAt = -Infinity;

  constructor(readonly host: Host) {
    super();
    const { source, signal } = host;
    this.nodes = new Informer(source, NODES, {
      transform: (node): KnownNode => {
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
    const failed = (error: unknown): void => this.#noteFailure(error);
    const sink = { listStarted: ignore, listed: ignore, listEnded: ignore, changed: ignore, failed };
    source.subscribe(NODES, sink, { signal });
    this.#pods = new Informer(source, PODS, {
      transform: (pod) => {
        const group = activeGroupOf(pod);
        return group && pod.spec?.nodeName ? sharedSeat({ group, node: pod.spec.nodeName }) : undefined;
      },
      signal,
    });
    this.#pods.onChange((previous, current) => {
      if (previous) this.#countPod(previous, -1);
      if (current) this.#countPod(current, 1);
    });
  }

  get reach(): Reach {
    if (this.host.health.failure !== undefined) return 'unreachable';
    const isStale = this.nodes.ageMs() > LONGEST_SILENCE_MS;
    if (!isStale && !this.#isFailing())
      return this.#catchingUp > 0 || !this.namespaces.synced ? 'unsure' : 'current';
    const hasLasted = isStale || performance.now() - this.#failingSince > PATIENCE_MS;
    return hasLasted && this.#watchError !== undefined && !hasCode(this.#watchError, 429)
      ? 'unreachable'
      : 'unsure';
  }

  /** Why the host was last not reached. */
  get failure(): string {
    return this.host.health.failure ?? messageOf(this.#watchError);
  }

  /** For a new leader, whose watch may be behind what the last one acted on. */
  distrustUntilCaughtUp(): void {
    if (!this.nodes.synced) return;
    this.#catchingUp++;
    void this.nodes.catchUp().then(() => this.#catchingUp--);
  }

  /** Takes a change to any group, of this host or not. */
  followGroup(previous: NodeGroup | undefined, current: NodeGroup | undefined, name: string): void {
    if (current?.spec.cluster !== this.host.name) this.membership.deleteGroup(name);
    else if (!isDeepStrictEqual(previous?.spec, current.spec)) this.membership.setGroup(name, current.spec);
  }

  readyNodesOf(group: string): number {
    let ready = 0;
    for (const name of this.membership.nodesOf(group)) if (this.nodes.get(name)?.ready) ready++;
    return ready;
  }

  /** Undefined until the pods have been read. */
  strayPodsOf(group: string): number | undefined {
    const members = this.membership.nodesOf(group);
    let strays = 0;
    for (const [node, pods] of this.#podCounts.get(group) ?? []) if (!members.has(node)) strays += pods;
    return this.#pods.synced ? strays : undefined;
  }

  #isFailing(): boolean {
    return performance.now() - this.#failedAt < Math.min(LONGEST_RETRY_MS, this.nodes.ageMs());
  }

  #noteFailure(error: unknown): void {
    if (hasCode(error, 410)) return;
    if (!this.#isFailing()) this.#failingSince = performance.now();
    this.#failedAt = performance.now();
    this.#watchError = error;
    this.failures++;
  }

  #countPod({ group, node }: Seat, change: number): void {
    const counts = getOrCreate(this.#podCounts, group, () => new CountMap<string>());
    counts.add(node, change);
    if (counts.size === 0) this.#podCounts.delete(group);
  }
}
