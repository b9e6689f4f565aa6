import { randomBytes } from 'node:crypto';
import { resource } from '../kube/resources.js';
import type { KubeObject } from '../kube/types.js';
import { messageOf } from '../util/errors.js';
import type { Term } from './term.js';

export interface Happening {
  type: 'Normal' | 'Warning';
  reason: string;
  message: string;
}

export interface KubeEvent extends KubeObject, Happening {
  involvedObject: { apiVersion?: string; kind?: string; namespace?: string; name: string; uid?: string };
  source: { component: string };
  firstTimestamp: string;
  lastTimestamp: string;
  count: number;
}

export const EVENTS = resource<KubeEvent>('v1', 'Event', 'events');
/** Where Kubernetes keeps the Events of cluster-scoped objects. */
export const EVENTS_NAMESPACE = 'default';

/** Logs, and records an Event on the object. A lost Event holds nothing up. */
export async function record(
  { karmada, settings }: Term,
  about: KubeObject,
  happening: Happening,
): Promise<void> {
  const {
    apiVersion,
    kind,
    metadata: { name, uid },
  } = about;
  const log = settings.log.child({
    [kind === 'NodeGroupSet' ? 'set' : 'group']: name,
    reason: happening.reason,
  });
  log[happening.type === 'Warning' ? 'warn' : 'info'](happening.message);
  const now = new Date().toISOString();
  await karmada
    .create(EVENTS, {
      // Times are whole seconds, so the name keeps the order.
      metadata: {
        namespace: EVENTS_NAMESPACE,
        name: `${name}.${Date.now().toString(16)}${randomBytes(2).toString('hex')}`,
      },
      involvedObject: { apiVersion, kind, name, uid },
      source: { component: 'edgegroups' },
      firstTimestamp: now,
      lastTimestamp: now,
      count: 1,
      ...happening,
    })
    .catch((error: unknown) => log.warn({ error: messageOf(error) }, 'could not record an Event'));
}
