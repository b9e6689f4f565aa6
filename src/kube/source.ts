import type { ListScope } from './client.js';
import type { Resource } from './resources.js';
import type { KubeObject } from './types.js';

export type EventType = 'ADDED' | 'MODIFIED' | 'DELETED';

/**
 * Receives a collection: first a list, then every change after it, in order. A new list can start at
 * any time, even before the last has ended; the changes in between are then lost.
 * Handlers share the objects, so none may alter them.
 */
export interface WatchHandler<T> {
  listStarted(): void;
  listed(object: T): void;
  listEnded(resourceVersion: string): void;
  changed(type: EventType, object: T): void;
  /** Every change up to this version has been delivered. */
  bookmark?(resourceVersion: string): void;
  /** A list or watch failed, and will be tried again. */
  failed?(error: unknown): void;
}

export interface Subscription {
  /** How long ago the watch was last known to be up to date. Infinity before the first list. */
  ageMs(): number;
  /** Resolves once every change made before this call has been delivered. */
  catchUp(): Promise<void>;
}

export interface SubscribeOptions extends ListScope {
  /** Ends the subscription. */
  signal: AbortSignal;
}

/** Where objects come from: an API server, or a snapshot. */
export interface Source {
  subscribe<T extends KubeObject>(
    of: Resource<T>,
    handler: WatchHandler<T>,
    options: SubscribeOptions,
  ): Subscription;
}
