import { CountMap } from '../../util/collections.js';
import type { IndexedNode } from './nodes.js';
import type { PodMeta } from './pods.js';

/** Bound pods with the same namespace, labels and anti-affinity, counted by node. */
export class PodBucket {
  // At an edge site most buckets have one node. A map for each would take a quarter of the index's memory.
  #node: IndexedNode | undefined;
  #count = 0;
  #others: CountMap<IndexedNode> | undefined;

  constructor(readonly meta: PodMeta) {}

  get isEmpty(): boolean {
    return this.#count === 0 && !this.#others?.size;
  }

  add(node: IndexedNode, count: number): void {
    if (this.#count === 0 && !this.#others?.has(node)) this.#node = node;
    if (node === this.#node) this.#count += count;
    else (this.#others ??= new CountMap()).add(node, count);
  }

  forEachNode(visit: (count: number, node: IndexedNode) => void): void {
    if (this.#node && this.#count > 0) visit(this.#count, this.#node);
    this.#others?.forEach(visit);
  }
}
