// What the watch cache stores for an object: the groups that see it, its JSON, and the fields that selectors match.
import { meetsAll } from '../../kube/selectors.js';
import type { Labels } from '../../kube/types.js';
import type { Selection } from '../translate/selection.js';
import type { View } from '../translate/view.js';

/** One object's JSON, in pieces that may be shared with other groups. */
export type Chunks = readonly Buffer[];

/** In `visibleTo`, this stands for all groups. No group can have this name. */
export const ALL_GROUPS = '*';

/** An object as one group sees it. */
export interface ProjectedObject {
  /** The host's `namespace/name`. */
  readonly key: string;
  readonly labels: Labels | undefined;
  /** This and `phase` are set only for a pod. */
  readonly nodeName?: string | undefined;
  readonly phase?: string | undefined;
  readonly chunks: Chunks;
}

export interface CachedObject {
  readonly key: string;
  readonly version: number;
  /** The groups that may see it. */
  readonly visibleTo: readonly string[];
  /** About how many bytes it holds. */
  readonly sizeBytes: number;
  /** The tolerations annotation, which no group sees. */
  readonly pins?: string | undefined;
  projectFor(group: string): ProjectedObject | undefined;
  /** Whether the group sees no change from `before` but the resourceVersion. */
  differsOnlyInVersion?(before: CachedObject | undefined, group: string): boolean;
}

export type ResourceView = Omit<View, 'group'>;

const POD_FIELDS = ['spec.nodeName', 'status.phase'];

/** Whether the cache can evaluate a field selector on this field. */
export function isCachedField({ resource, scope }: ResourceView, field: string): boolean {
  if (field === 'metadata.namespace') return scope === 'namespaced';
  return field === 'metadata.name' || (resource === 'pods' && POD_FIELDS.includes(field));
}

function fieldOf({ key, nodeName = '', phase = '' }: ProjectedObject, field: string): string {
  if (field === 'metadata.name') return key.slice(key.indexOf('/') + 1);
  if (field === 'metadata.namespace') return key.slice(0, key.indexOf('/'));
  return field === 'spec.nodeName' ? nodeName : phase;
}

export function matchesSelection(projected: ProjectedObject, { labels, fields }: Selection): boolean {
  return (
    meetsAll(projected.labels, labels) &&
    fields.every(({ field, equal, value }) => (fieldOf(projected, field) === value) === equal)
  );
}
