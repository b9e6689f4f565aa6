import { groupsInLabels } from '../../api/names.js';
import { Informer } from '../../kube/informer.js';
import { keyOf, NODES, PODS } from '../../kube/resources.js';
import type { Source } from '../../kube/source.js';
import { getOrCreate, groupBy, CountMap, setPresence } from '../../util/collections.js';
import { SetMap } from '../../util/set-map.js';
import type { Amounts } from './amounts.js';
import { Neighbours } from './neighbours.js';
import { nodeFactsOf, NodeSet, type IndexedNode, type NodeFacts } from './nodes.js';
import { podFactsOf, type Occupant, type PodFacts, type Waiting } from './pods.js';
import { Policies } from './policies.js';
import { Workloads } from './workloads.js';

/** In place of a group's name: all of the host's nodes. */
export const WHOLE_HOST = '';

const ABSENT: Omit<NodeFacts, 'name'> = {
  labels: {},
  taints: [],
  allocatable: new Map(),
  isReady: false,
  isCordoned: false,
};
const NO_NODES = new NodeSet([]);
// 1 PiB. A pod that asked for exbibytes would round away what its node's other pods hold, for good.
const MOST_OF_A_RESOURCE = 2 ** 50;

/** One host's free room and who holds the rest, kept current by its events. */
export class HostIndex {
  readonly policies: Policies;
  readonly neighbours = new Neighbours((name) => this.policies.labelsOfNamespace(name));
  readonly workloads = new Workloads();
  /** Host ports in use: by port, then address. */
  readonly ports = new Map<string, Map<string, CountMap<IndexedNode>>>();
  /** How many bound pods use each claim, by `namespace/name`. */
  readonly claimUsers = new CountMap<string>();
  /** Pods that wait for a node: by group, then likeness. */
  readonly waiting = new Map<string, Map<string, { pod: Waiting; count: number }>>();

  /** Pods can name a node before it is known and after it is gone, so each lasts while anything refers to it. */
  readonly #nodes = new Map<string, IndexedNode>();
  readonly #references = new CountMap<IndexedNode>();
  readonly #spareSlots: number[] = [];
  readonly #members = new SetMap<IndexedNode>();
  readonly #sets = new Map<string, NodeSet>();
  readonly #free = new Map<string, Float64Array>();
  #nothing = new Float64Array(64);
  readonly #informers;

  constructor(source: Source, signal: AbortSignal) {
    const nodes = new Informer(source, NODES, { transform: nodeFactsOf, signal });
    const pods = new Informer(source, PODS, { transform: podFactsOf, signal });
    this.policies = new Policies(source, signal);
    this.#informers = [nodes, pods, ...this.policies.informers];
    nodes.onChange((previous, current) => {
      if (previous) this.#countNode(previous, -1);
      if (current) this.#countNode(current, 1);
    });
    pods.onChange((previous, current) => {
      // Adding first keeps what the two have in common from being dropped and made again.
      if (current) this.#countPod(current, 1);
      if (previous) this.#countPod(previous, -1);
    });
  }

  get synced(): boolean {
    return this.#informers.every((it) => it.synced);
  }

  /** How long ago all of it was known to be current. */
  ageMs(): number {
    return this.#informers.reduce((oldest, it) => Math.max(oldest, it.ageMs()), 0);
  }

  nodesOf(group: string): NodeSet {
    const members = this.#members.get(group);
    return members.size > 0 ? getOrCreate(this.#sets, group, () => new NodeSet([...members])) : NO_NODES;
  }

  /** What is left of a resource, by each node's slot. Negative on a node that is overcommitted. */
  free(resourceName: string): Float64Array {
    return this.#free.get(resourceName) ?? this.#nothing;
  }

  /** A workload's replicas, without those of a Deployment's earlier templates. */
  currentReplicas(namespace: string, kind: string, name: string): PodFacts[] {
    const ownerKind = kind === 'Deployment' ? 'ReplicaSet' : kind;
    const pods = this.workloads.replicasOf(namespace, name).filter(({ owner }) => owner.kind === ownerKind);
    if (kind !== 'Deployment') return pods;
    const revisions = [...groupBy(pods, ({ owner }) => owner.name)].map(([replicaSet, ofSet]) => ({
      revision: this.policies.revisions.get(replicaSet, namespace) ?? 0,
      pods: ofSet,
    }));
    const newest = Math.max(...revisions.map(({ revision }) => revision));
    return revisions.flatMap((it) => (it.revision === newest ? it.pods : []));
  }

  /** Puts pods on a node, or with a negative count takes them off. */
  hold({ footprint, traits }: Occupant, node: IndexedNode, count: number): void {
    this.#addFree(node, footprint.demand, -count);
    this.neighbours.add(traits, node, count);
    for (const { port, address } of footprint.ports) {
      const byAddress = getOrCreate(this.ports, port, () => new Map<string, CountMap<IndexedNode>>());
      const users = getOrCreate(byAddress, address, () => new CountMap<IndexedNode>());
      users.add(node, count);
      if (users.size === 0) byAddress.delete(address);
      if (byAddress.size === 0) this.ports.delete(port);
    }
  }

  #countNode(facts: NodeFacts, sign: 1 | -1): void {
    this.#withNode(facts.name, sign, (node) => {
      Object.assign(node, sign > 0 ? facts : ABSENT);
      this.#addFree(node, facts.allocatable, sign);
      for (const group of [WHOLE_HOST, ...groupsInLabels(facts.labels)]) {
        setPresence(this.#members, group, node, sign > 0);
        this.#sets.delete(group);
      }
    });
  }

  #countPod(pod: PodFacts, sign: 1 | -1): void {
    this.workloads.toggle(pod, sign > 0);
    if (pod.waiting) this.#countWaiting(pod.waiting, sign);
    if (pod.node === undefined) return;
    this.#withNode(pod.node, sign, (node) => this.hold(pod, node, sign));
    for (const name of pod.claims ?? [])
      this.claimUsers.add(keyOf({ namespace: pod.traits.namespace, name }), sign);
  }

  #countWaiting(pod: Waiting, sign: number): void {
    const queue = getOrCreate(
      this.waiting,
      pod.group,
      () => new Map<string, { pod: Waiting; count: number }>(),
    );
    const alike = getOrCreate(queue, pod.key, () => ({ pod, count: 0 }));
    alike.count += sign;
    if (alike.count === 0) queue.delete(pod.key);
    if (queue.size === 0) this.waiting.delete(pod.group);
  }

  #withNode(name: string, references: number, change: (node: IndexedNode) => void): void {
    const node = getOrCreate(this.#nodes, name, () => ({ name, ...ABSENT, slot: this.#newSlot() }));
    change(node);
    this.#references.add(node, references);
    if (this.#references.has(node)) return;
    this.#nodes.delete(name);
    this.#spareSlots.push(node.slot);
    // Sums past 2^53 are rounded, so what was added and taken away need not leave zero.
    for (const column of this.#free.values()) column[node.slot] = 0;
  }

  #newSlot(): number {
    const slot = this.#spareSlots.pop() ?? this.#nodes.size;
    if (slot < this.#nothing.length) return slot;
    this.#nothing = new Float64Array(slot * 2);
    for (const [name, column] of this.#free) {
      const longer = this.#nothing.slice();
      longer.set(column);
      this.#free.set(name, longer);
    }
    return slot;
  }

  #addFree({ slot }: IndexedNode, amounts: Amounts, times: number): void {
    for (const [name, amount] of amounts) {
      const column = getOrCreate(this.#free, name, () => this.#nothing.slice());
      column[slot] = (column[slot] ?? 0) + Math.min(amount, MOST_OF_A_RESOURCE) * times;
    }
  }
}
