import { setImmediate } from 'node:timers/promises';
import type { WatchHandler } from '../../kube/source.js';
import type { KubeObject } from '../../kube/types.js';
import { retryWithBackoff } from '../../util/waiting.js';
import type { NamespaceCache } from './namespace-cache.js';

const BATCH_SIZE = 250;
// This is reached only when the host serves this resource but fails to serve its namespaces.
const MAX_QUEUED = 50_000;

interface Step {
  run: () => void;
  namespace: string | undefined;
}

interface BarrierOptions {
  signal: AbortSignal;
  /** Called with the namespace of an object that is dropped because no group owns that namespace. */
  onForeign: (namespace: string) => void;
  onOverflow: () => void;
  onFailure: (error: unknown) => void;
}

/**
 * Namespaces and their objects arrive on separate watches, in any order. This delays an object's event, and all later
 * events, until the owner of its namespace is known.
 */
export function withNamespaceBarrier<T extends KubeObject>(
  handler: WatchHandler<T>,
  namespaces: NamespaceCache,
  options: BarrierOptions,
): WatchHandler<T> {
  const { signal, onForeign, onOverflow, onFailure } = options;
  const queue: Step[] = [];
  const isKnown = (namespace: string | undefined): boolean =>
    namespace === undefined || namespaces.isResolved(namespace);

  async function drain(): Promise<void> {
    await namespaces.whenSynced;
    while (queue.length > 0 && !signal.aborted) {
      const steps = queue.slice(0, BATCH_SIZE);
      const unknown = new Set(
        steps.flatMap(({ namespace }) => (namespace && !isKnown(namespace) ? namespace : [])),
      );
      await Promise.all(
        [...unknown].map((name) => retryWithBackoff(() => namespaces.refresh(name), onFailure, signal)),
      );
      await setImmediate();
      for (const { run } of queue.splice(0, steps.length)) {
        try {
          run();
        } catch (error) {
          onFailure(error);
        }
      }
    }
  }

  function enqueue(run: () => void, namespace?: string): void {
    if (queue.length === 0 && isKnown(namespace)) run();
    else if (queue.length >= MAX_QUEUED) onOverflow();
    else if (queue.push({ run, namespace }) === 1) void drain();
  }

  /** An object that no group sees is dropped at once, since queueing it would waste memory. */
  function isForeign({ metadata: { namespace = '' } }: T): boolean {
    const isForeign = namespaces.isResolved(namespace) && namespaces.plainNameOf(namespace) === undefined;
    if (isForeign) onForeign(namespace);
    return isForeign;
  }

  return {
    listStarted: () => enqueue(() => handler.listStarted()),
    listed(object) {
      if (!isForeign(object)) enqueue(() => handler.listed(object), object.metadata.namespace);
    },
    listEnded: (version) => enqueue(() => handler.listEnded(version)),
    changed(type, object) {
      if (queue.length > 0 && isForeign(object)) return;
      // A DELETED event uses the cached owner.
      enqueue(
        () => handler.changed(type, object),
        type === 'DELETED' ? undefined : object.metadata.namespace,
      );
    },
    bookmark: (version) => enqueue(() => handler.bookmark?.(version)),
    failed: (error) => handler.failed?.(error),
  };
}
