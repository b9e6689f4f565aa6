import { groupsInLabels } from '../../api/names.js';
import { Informer } from '../../kube/informer.js';
import { workloadKindOf } from '../../kube/kinds.js';
import { keyOf, NODES, PODS } from '../../kube/resources.js';
import type { Source } from '../../kube/source.js';
import { CountMap, getOrCreate, groupBy, setPresence } from '../../util/collections.js';
import { SetMap } from '../../util/set-map.js';
import { AffinityIndex } from './affinity-index.js';
import type { Amounts } from './amounts.js';
import { addAt } from './arrays.js';
import { HostListers } from './listers.js';
import { nodeInfoOf, NodeSet, type IndexedNode, type NodeInfo } from './nodes.js';
import { podInfoOf, type PendingPod, type PodInfo, type PodOnNode } from './pods.js';
import { WorkloadIndex } from './workload-index.js';

/** Used instead of a group's name, it means all of the host's nodes. */
export const WHOLE_HOST = '';

interface PendingEntry {
  pod: PendingPod;
  count: number;
}

const MISSING_NODE: Omit<NodeInfo, 'name'> = {
  labels: {},
  taints: [],
  allocatable: new Map(),
  isReady: false,
  isCordoned: false,
};
const NO_NODES = new NodeSet([]);
// 1 PiB. Adding a far larger request would round the node's total, and the error would stay after the pod left.
const MAX_AMOUNT = 2 ** 50;

/** One host's nodes, their free resources and their pods, kept current by informers. */
export class HostIndex {
  readonly listers: HostListers;
  readonly affinityIndex = new AffinityIndex((name) => this.listers.labelsOfNamespace(name));
  readonly workloads = new WorkloadIndex();
  /** Host ports in use: by port, then address. */
  readonly ports = new Map<string, Map<string, CountMap<IndexedNode>>>();
  /** How many bound pods use each claim, by `namespace/name`. */
  readonly claimUsers = new CountMap<string>();
  /** Pods that wait for a node: by group. Identical pods share an entry. */
  readonly pending = new Map<string, Map<string, PendingEntry>>();

  /** A pod can name a node that is not listed yet or is already deleted, so the entries are reference-counted. */
  readonly #nodes = new Map<string, IndexedNode>();
  readonly #references = new CountMap<IndexedNode>();
  readonly #freeSlots: number[] = [];
  readonly #members = new SetMap<IndexedNode>();
  readonly #sets = new Map<string, NodeSet>();
  readonly #free = new Map<string, Float64Array>();
  #zeros = new Float64Array(64);
  readonly #informers;

  constructor(source: Source, signal: AbortSignal) {
    const nodes = new Informer(source, NODES, { transform: nodeInfoOf, signal });
    const pods = new Informer(source, PODS, { transform: podInfoOf, signal });
    this.listers = new HostListers(source, signal);
    this.#informers = [nodes, pods, ...this.listers.informers];
    nodes.onChange((previous, current) => {
      if (previous) this.#countNode(previous, -1);
      if (current) this.#countNode(current, 1);
    });
    pods.onChange((previous, current) => {
      // Add first, so that the entries which both versions share are not deleted and rebuilt.
      if (current) this.#countPod(current, 1);
      if (previous) this.#countPod(previous, -1);
    });
  }

  get synced(): boolean {
    return this.#informers.every((it) => it.synced);
  }

  /** The age of the stalest informer. */
  ageMs(): number {
    return this.#informers.reduce((oldest, it) => Math.max(oldest, it.ageMs()), 0);
  }

  nodesOf(group: string): NodeSet {
    const members = this.#members.get(group);
    return members.size > 0 ? getOrCreate(this.#sets, group, () => new NodeSet([...members])) : NO_NODES;
  }

  /** What is left of a resource, by each node's slot. Negative on a node that is overcommitted. */
  free(resourceName: string): Float64Array {
    return this.#free.get(resourceName) ?? this.#zeros;
  }

  /** A workload's replicas, without those of a Deployment's earlier templates. */
  currentReplicas(namespace: string, kind: string, name: string): PodInfo[] {
    const ownerKind = workloadKindOf({ kind })?.creates ?? kind;
    const pods = this.workloads.replicasOf(namespace, name).filter(({ owner }) => owner.kind === ownerKind);
    if (ownerKind === kind) return pods;
    const revisions = [...groupBy(pods, ({ owner }) => owner.name)].map(([replicaSet, podsOfSet]) => ({
      revision: this.listers.revisions.get(replicaSet, namespace) ?? 0,
      pods: podsOfSet,
    }));
    const newest = Math.max(...revisions.map(({ revision }) => revision));
    return revisions.flatMap((it) => (it.revision === newest ? it.pods : []));
  }

  /** Puts pods on a node, or with a negative count takes them off. */
  addPods({ usage, meta }: PodOnNode, node: IndexedNode, count: number): void {
    this.#addFree(node, usage.demand, -count);
    this.affinityIndex.add(meta, node, count);
    for (const { port, address } of usage.ports) {
      const byAddress = getOrCreate(this.ports, port, () => new Map<string, CountMap<IndexedNode>>());
      const users = getOrCreate(byAddress, address, () => new CountMap<IndexedNode>());
      users.add(node, count);
      if (users.size === 0) byAddress.delete(address);
      if (byAddress.size === 0) this.ports.delete(port);
    }
  }

  #countNode(info: NodeInfo, sign: 1 | -1): void {
    this.#withNode(info.name, sign, (node) => {
      Object.assign(node, sign > 0 ? info : MISSING_NODE);
      this.#addFree(node, info.allocatable, sign);
      for (const group of [WHOLE_HOST, ...groupsInLabels(info.labels)]) {
        setPresence(this.#members, group, node, sign > 0);
        this.#sets.delete(group);
      }
    });
  }

  #countPod(pod: PodInfo, sign: 1 | -1): void {
    this.workloads.setPresent(pod, sign > 0);
    if (pod.pending) this.#countPending(pod.pending, sign);
    if (pod.node === undefined) return;
    this.#withNode(pod.node, sign, (node) => this.addPods(pod, node, sign));
    for (const name of pod.claims ?? [])
      this.claimUsers.add(keyOf({ namespace: pod.meta.namespace, name }), sign);
  }

  #countPending(pod: PendingPod, sign: number): void {
    const queue = getOrCreate(this.pending, pod.group, () => new Map<string, PendingEntry>());
    const entry = getOrCreate(queue, pod.key, () => ({ pod, count: 0 }));
    entry.count += sign;
    if (entry.count === 0) queue.delete(pod.key);
    if (queue.size === 0) this.pending.delete(pod.group);
  }

  #withNode(name: string, references: number, change: (node: IndexedNode) => void): void {
    const node = getOrCreate(this.#nodes, name, () => ({ name, ...MISSING_NODE, slot: this.#newSlot() }));
    change(node);
    this.#references.add(node, references);
    if (this.#references.has(node)) return;
    this.#nodes.delete(name);
    this.#freeSlots.push(node.slot);
    // Sums past 2^53 are rounded, so adding and subtracting may have left a remainder.
    for (const column of this.#free.values()) column[node.slot] = 0;
  }

  #newSlot(): number {
    const slot = this.#freeSlots.pop() ?? this.#nodes.size;
    if (slot < this.#zeros.length) return slot;
    this.#zeros = new Float64Array(slot * 2);
    for (const [name, column] of this.#free) {
      const longer = this.#zeros.slice();
      longer.set(column);
      this.#free.set(name, longer);
    }
    return slot;
  }

  #addFree({ slot }: IndexedNode, amounts: Amounts, times: number): void {
    for (const [name, amount] of amounts) {
      const column = getOrCreate(this.#free, name, () => this.#zeros.slice());
      addAt(column, slot, Math.min(amount, MAX_AMOUNT) * times);
    }
  }
}
