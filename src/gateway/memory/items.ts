// What is kept of a host's object: who sees it, the bytes that they get, and what selectors ask about.
import { meetsAll } from '../../kube/selectors.js';
import type { Labels } from '../../kube/types.js';
import type { Selection } from '../view/selection.js';
import type { View } from '../view/view.js';

/** One object's JSON, in pieces that may be shared with other groups. */
export type Chunks = readonly Buffer[];

/** In an audience: all groups. No group can have this name. */
export const EVERYONE = '*';

export interface Sight {
  /** The host's `namespace/name`. */
  readonly key: string;
  readonly labels: Labels | undefined;
  /** Of a pod. */
  readonly nodeName?: string | undefined;
  readonly phase?: string | undefined;
  readonly chunks: Chunks;
}

export interface Item {
  readonly key: string;
  readonly version: number;
  /** The groups that may see it. */
  readonly audience: readonly string[];
  /** About how many bytes it holds. */
  readonly weight: number;
  /** The tolerations annotation, which no group sees. */
  readonly pins?: string | undefined;
  seenBy(group: string): Sight | undefined;
  /** Whether the group sees nothing new in it but its version. */
  repeats?(before: Item | undefined, group: string): boolean;
}

export type ResourceView = Omit<View, 'group'>;

const POD_FIELDS = ['spec.nodeName', 'status.phase'];

/** Whether a field selector can be answered from what is kept. */
export function isKeptField({ resource, scope }: ResourceView, field: string): boolean {
  if (field === 'metadata.namespace') return scope === 'namespaced';
  return field === 'metadata.name' || (resource === 'pods' && POD_FIELDS.includes(field));
}

function fieldOf({ key, nodeName = '', phase = '' }: Sight, field: string): string {
  if (field === 'metadata.name') return key.slice(key.indexOf('/') + 1);
  if (field === 'metadata.namespace') return key.slice(0, key.indexOf('/'));
  return field === 'spec.nodeName' ? nodeName : phase;
}

export function isSelected(sight: Sight, { labels, fields }: Selection): boolean {
  return (
    meetsAll(sight.labels, labels) &&
    fields.every(({ field, equal, value }) => (fieldOf(sight, field) === value) === equal)
  );
}
