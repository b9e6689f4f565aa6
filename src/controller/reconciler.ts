// The contract between the controller and its reconcilers.
import type { WorkQueue } from '../kube/work-queue.js';
import type { HostCache } from './host-cache.js';

/** These are also the values of the metrics' `queue` label. */
export type QueueName =
  | 'group'
  | 'node'
  | 'set'
  | 'host'
  | 'service'
  | 'receipt'
  | 'scan'
  | 'retained'
  | 'binding'
  | 'closed'
  | 'hostWork'
  | 'works'
  | 'templates';

/** A key for another reconciler. */
export interface FollowUp {
  queue: QueueName;
  key: string;
  afterMs?: number;
}

export interface ReconcileResult {
  /** Reconcile the same key again after this time, even if nothing changes. */
  requeueAfterMs?: number | undefined;
  followUps?: FollowUp[];
}

export const DONE: ReconcileResult = {};

/** A reconciler lives for one term as leader. Its event handlers get its own queue and no other. */
export interface Reconciler {
  /** If this throws, the key is retried with backoff. The attempt that succeeds decides the requeue and follow-ups. */
  reconcile(key: string): Promise<ReconcileResult>;
  /** The host that a key's reconcile calls. Each host has its own workers, so one that hangs delays no other. */
  hostOf?(key: string): string | undefined;
  /** Adds the event handlers for Karmada's objects. An informer first calls a new handler for each cached object. */
  watch?(queue: WorkQueue): void;
  /** Adds the event handlers for one host. The signal aborts when the term ends or the host is no longer served. */
  watchHost?(queue: WorkQueue, cache: HostCache, signal: AbortSignal): void;
}

/** Splits a key of the form `<host>/<name>`. */
export function splitHostKey(key: string): { host: string; name: string } {
  const slash = key.indexOf('/');
  return { host: key.slice(0, slash), name: key.slice(slash + 1) };
}
