// What is kept of a host's object: who sees it, the bytes that they get, and what selectors ask about.
import { isDeepStrictEqual } from 'node:util';
import { CLAIMS_ANNOTATION } from '../../groups/claims.js';
import { groupsInLabels, ownerOfNamespace } from '../../groups/names.js';
import { withoutManagedFields } from '../../kube/informer.js';
import { stringifyJson } from '../../kube/json.js';
import { keyOf } from '../../kube/resources.js';
import { labelOf, meetsAll } from '../../kube/selectors.js';
import type { KubeObject, Labels } from '../../kube/types.js';
import { isBuiltInRole, ownerOfRenamed, toGroup } from '../view/objects.js';
import { TOLERATIONS_ANNOTATION } from '../view/pinning.js';
import { towardsGroup, withReferences } from '../view/references.js';
import type { Selection } from '../view/selection.js';
import { boundNamespaceOf, sightsOf } from '../view/sharing.js';
import { dotted, valueAt, type ApiObject } from '../view/tree.js';
import { groupOfNamespace, type View } from '../view/view.js';

/** One object's JSON, in pieces that may be shared with other groups. */
export type Chunks = readonly Buffer[];

/** In an audience: all groups. No group can have this name. */
export const EVERYONE = '*';

export interface Sight {
  /** The host's `namespace/name`. */
  readonly key: string;
  readonly labels: Labels | undefined;
  readonly fields?: readonly string[] | undefined;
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
}

export type ResourceView = Omit<View, 'group'>;

const POD_FIELDS = ['spec.nodeName', 'status.phase'];
const POD_FIELD_PATHS = POD_FIELDS.map(dotted);

/** Whether a field selector can be answered from what is kept. */
export function isKeptField({ resource, scope }: ResourceView, field: string): boolean {
  if (field === 'metadata.namespace') return scope === 'namespaced';
  return field === 'metadata.name' || (resource === 'pods' && POD_FIELDS.includes(field));
}

function fieldOf({ key, fields }: Sight, field: string): string | undefined {
  if (field === 'metadata.name') return key.slice(key.indexOf('/') + 1);
  return field === 'metadata.namespace'
    ? key.slice(0, key.indexOf('/'))
    : fields?.[POD_FIELDS.indexOf(field)];
}

export function isSelected(sight: Sight, { labels, fields }: Selection): boolean {
  return (
    meetsAll(sight.labels, labels) &&
    fields.every(({ field, equal, value }) => (fieldOf(sight, field) === value) === equal)
  );
}

/** Outside Node's pool, where one long-lived object would pin the 8 KiB around it. */
function bytesOf(value: unknown): Buffer {
  const text = stringifyJson(value);
  const bytes = Buffer.allocUnsafeSlow(Buffer.byteLength(text));
  bytes.write(text);
  return bytes;
}

/** A list is sorted, so an object often has a value that the one before it had. Then one copy does. */
function sharingRepeats<T>(): (value: T) => T {
  let last: T;
  return (value) => (last = isDeepStrictEqual(last, value) ? last : value);
}

const sharedLabels = sharingRepeats<Labels | undefined>();
const sharedAudience = sharingRepeats<readonly string[]>();

/** An object that all who see it see alike. */
class PlainItem implements Item, Sight {
  readonly key: string;
  readonly version: number;
  readonly labels: Labels | undefined;
  readonly fields: string[] | undefined;
  readonly pins: string | undefined;
  readonly #bytes: Buffer;

  constructor(
    { metadata }: KubeObject,
    seen: ApiObject,
    readonly audience: readonly string[],
    resource: string,
  ) {
    this.key = keyOf(metadata);
    this.version = Number(metadata.resourceVersion);
    this.labels = sharedLabels(seen.metadata.labels);
    this.fields =
      resource === 'pods' ? POD_FIELD_PATHS.map((path) => (valueAt(seen, path) ?? '') as string) : undefined;
    this.pins = labelOf(metadata.annotations, TOLERATIONS_ANNOTATION);
    this.#bytes = bytesOf(seen);
  }

  get chunks(): Chunks {
    return [this.#bytes];
  }

  get weight(): number {
    return this.#bytes.length;
  }

  seenBy(group: string): Sight | undefined {
    return this.audience[0] === EVERYONE || this.audience.includes(group) ? this : undefined;
  }
}

const CLOSING = Buffer.from('}');
// Roughly how much larger the claims are once they are unpacked.
const CLAIMS_PACKING = 20;

/** A shared object with claims. Each group's metadata is written when it asks; the rest once for all. */
class ClaimedItem implements Item {
  readonly key: string;
  readonly version: number;
  readonly audience = [EVERYONE];
  readonly weight: number;
  readonly #sightOf: (group: string) => ApiObject | undefined;
  readonly #written = new Map<string, { value: unknown; bytes: Buffer }>();

  constructor(
    object: KubeObject & ApiObject,
    private readonly view: ResourceView,
  ) {
    this.key = object.metadata.name;
    this.version = Number(object.metadata.resourceVersion);
    this.#sightOf = sightsOf(object, view);
    for (const [field, value] of Object.entries(object))
      if (field !== 'metadata') this.#written.set(field, { value, bytes: this.#write(field, value) });
    const claims = labelOf(object.metadata.annotations, CLAIMS_ANNOTATION) ?? '';
    this.weight = [...this.#written.values()].reduce(
      (sum, it) => sum + 3 * it.bytes.length,
      claims.length * CLAIMS_PACKING,
    );
  }

  seenBy(group: string): Sight | undefined {
    const seen = this.#sightOf(group);
    if (!seen) return undefined;
    const render = (): Chunks => this.#render(seen, { ...this.view, group });
    return {
      key: this.key,
      labels: seen.metadata.labels,
      get chunks() {
        return render();
      },
    };
  }

  #render(seen: ApiObject, view: View): Chunks {
    const { metadata, ...rest } = withReferences(seen, view, towardsGroup(view));
    const fields = Object.entries(rest).map(([field, value]) => {
      const written = this.#written.get(field);
      return written && written.value === value ? written.bytes : this.#write(field, value);
    });
    return [Buffer.from(`{"metadata":${stringifyJson(metadata)}`), ...fields, CLOSING];
  }

  #write(field: string, value: unknown): Buffer {
    return Buffer.from(`,${JSON.stringify(field)}:${stringifyJson(value)}`);
  }
}

function audienceOf(object: KubeObject & ApiObject, view: ResourceView): (string | undefined)[] {
  const { metadata } = object;
  switch (view.scope) {
    case 'node':
      return groupsInLabels(metadata.labels);
    case 'namespace':
      return [ownerOfNamespace(metadata)?.group];
    case 'renamed':
      return [isBuiltInRole(view.resource, metadata) ? EVERYONE : ownerOfRenamed(metadata)];
    case 'shared': {
      const bound = boundNamespaceOf(object);
      return [bound === undefined ? EVERYONE : groupOfNamespace(view, bound)];
    }
    default:
      return [groupOfNamespace(view, metadata.namespace ?? '')];
  }
}

/** Undefined if no group sees the object. */
export function itemOf(hostObject: KubeObject & ApiObject, view: ResourceView): Item | undefined {
  const isClaimed =
    view.scope === 'shared' && labelOf(hostObject.metadata.annotations, CLAIMS_ANNOTATION) !== undefined;
  if (isClaimed) return new ClaimedItem(withoutManagedFields(hostObject), view);
  const audience = audienceOf(hostObject, view).filter((group) => group !== undefined);
  const [group] = audience;
  const seen =
    group === undefined ? undefined : toGroup(withoutManagedFields(hostObject), { ...view, group });
  return seen && new PlainItem(hostObject, seen, sharedAudience([...audience]), view.resource);
}
