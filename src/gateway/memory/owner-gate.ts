import { setImmediate } from 'node:timers/promises';
import type { WatchHandler } from '../../kube/source.js';
import type { KubeObject } from '../../kube/types.js';
import { retryWithBackoff } from '../../util/waiting.js';
import type { Namespaces } from '../host/namespaces.js';

const STEPS_PER_TURN = 250;
// Only reached when the host lists this resource, but not its namespaces.
const MAX_WAITING = 50_000;

interface Step {
  run: () => void;
  namespace: string | undefined;
}

export interface GateOptions {
  signal: AbortSignal;
  /** Told the namespace of an object that is dropped because no group owns that. */
  onForeign: (namespace: string) => void;
  onOverflow: () => void;
  onFailure: (error: unknown) => void;
}

/**
 * Namespaces and their objects come through separate watches, in any order. This holds an object back,
 * and all that follows it, until it is known whose its namespace is.
 */
export function afterOwnerIsKnown<T extends KubeObject>(
  sink: WatchHandler<T>,
  namespaces: Namespaces,
  options: GateOptions,
): WatchHandler<T> {
  const { signal, onForeign, onOverflow, onFailure } = options;
  const waiting: Step[] = [];
  const isKnown = (namespace: string | undefined): boolean =>
    namespace === undefined || namespaces.isSettled(namespace);

  async function drain(): Promise<void> {
    await namespaces.whenSynced;
    while (waiting.length > 0 && !signal.aborted) {
      const steps = waiting.slice(0, STEPS_PER_TURN);
      const unknown = new Set(
        steps.flatMap(({ namespace }) => (namespace && !isKnown(namespace) ? namespace : [])),
      );
      await Promise.all(
        [...unknown].map((name) => retryWithBackoff(() => namespaces.refresh(name), onFailure, signal)),
      );
      await setImmediate();
      for (const { run } of waiting.splice(0, steps.length)) {
        try {
          run();
        } catch (error) {
          onFailure(error);
        }
      }
    }
  }

  function pass(run: () => void, namespace?: string): void {
    if (waiting.length === 0 && isKnown(namespace)) run();
    else if (waiting.length >= MAX_WAITING) onOverflow();
    else if (waiting.push({ run, namespace }) === 1) void drain();
  }

  /** What no group sees must not wait here, where it would be held in memory. */
  function isForeign({ metadata: { namespace = '' } }: T): boolean {
    const isForeign = namespaces.isSettled(namespace) && namespaces.plainNameOf(namespace) === undefined;
    if (isForeign) onForeign(namespace);
    return isForeign;
  }

  return {
    listStarted: () => pass(() => sink.listStarted()),
    listed(object) {
      if (!isForeign(object)) pass(() => sink.listed(object), object.metadata.namespace);
    },
    listEnded: (version) => pass(() => sink.listEnded(version)),
    changed(type, object) {
      if (waiting.length > 0 && isForeign(object)) return;
      // A DELETED event uses the cached owner.
      pass(() => sink.changed(type, object), type === 'DELETED' ? undefined : object.metadata.namespace);
    },
    bookmark: (version) => pass(() => sink.bookmark?.(version)),
    failed: (error) => sink.failed?.(error),
  };
}
