import type { ServerResponse } from 'node:http';
import { SetMap } from '../util/set-map.js';
import { staggerMs } from './stagger.js';

const ALL = '*';

/** The open watches, logs and upgraded connections, each with the function that ends it. */
export class OpenStreams {
  isDraining = false;
  readonly #byGroup = new SetMap<() => void>();

  get size(): number {
    return this.#byGroup.get(ALL).size;
  }

  add(group: string, response: ServerResponse, end: () => void): void {
    if (this.isDraining || response.destroyed) {
      end();
      return;
    }
    for (const key of [group, ALL]) {
      this.#byGroup.add(key, end);
      response.once('close', () => this.#byGroup.delete(key, end));
    }
  }

  endGroup(group: string): void {
    [...this.#byGroup.get(group)].forEach((end, index, all) => setTimeout(end, staggerMs(index, all.length)));
  }

  /** Ends all streams, and any that is added later. */
  drain(): void {
    this.isDraining = true;
    this.endGroup(ALL);
  }
}
