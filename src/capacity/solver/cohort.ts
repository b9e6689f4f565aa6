import { CountMap } from '../../util/collections.js';
import type { IndexedNode } from '../index/nodes.js';
import type { Traits } from '../index/pods.js';

/** Bound pods that no selector can tell apart, and where they are. */
export class Cohort {
  // At an edge site most are on one node, and a map for each would be a quarter of the index.
  #node: IndexedNode | undefined;
  #count = 0;
  #others: CountMap<IndexedNode> | undefined;

  constructor(readonly traits: Traits) {}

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
