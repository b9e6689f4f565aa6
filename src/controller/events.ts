import { randomBytes } from 'node:crypto';
import { resource } from '../kube/resources.js';
import type { KubeObject } from '../kube/types.js';
import { messageOf } from '../util/errors.js';
import type { ReconcileContext } from './context.js';

export interface EventSpec {
  type: 'Normal' | 'Warning';
  reason: string;
  message: string;
}

export interface KubeEvent extends KubeObject, EventSpec {
  involvedObject: { apiVersion?: string; kind?: string; namespace?: string; name: string; uid?: string };
  source: { component: string };
  firstTimestamp: string;
  lastTimestamp: string;
  count: number;
}

export const EVENTS = resource<KubeEvent>('v1', 'Event', 'events');
/** Where Kubernetes keeps the Events of cluster-scoped objects. */
export const EVENTS_NAMESPACE = 'default';

/** Logs the message and records an Event on the object. A failure to record it is only logged. */
export async function recordEvent(
  { karmada, settings }: ReconcileContext,
  object: KubeObject,
  event: EventSpec,
): Promise<void> {
  const { apiVersion, kind } = object;
  const { name, uid } = object.metadata;
  const log = settings.log.child({
    [kind === 'NodeGroupSet' ? 'set' : 'group']: name,
    reason: event.reason,
  });
  log[event.type === 'Warning' ? 'warn' : 'info'](event.message);
  const now = new Date().toISOString();
  await karmada
    .create(EVENTS, {
      // Timestamps have whole seconds, so the name carries the exact order.
      metadata: {
        namespace: EVENTS_NAMESPACE,
        name: `${name}.${Date.now().toString(16)}${randomBytes(2).toString('hex')}`,
      },
      involvedObject: { apiVersion, kind, name, uid },
      source: { component: 'edgegroups' },
      firstTimestamp: now,
      lastTimestamp: now,
      count: 1,
      ...event,
    })
    .catch((error: unknown) => log.warn({ error: messageOf(error) }, 'could not record an Event'));
}
