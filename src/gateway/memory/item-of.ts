// From a host's object to what is kept of it.
import { CLAIMS_ANNOTATION, TOLERATIONS_ANNOTATION } from '../../api/labels.js';
import { groupsInLabels, ownerOfNamespace } from '../../api/names.js';
import { withoutManagedFields } from '../../kube/informer.js';
import type { ApiObject } from '../../kube/objects.js';
import { keyOf } from '../../kube/resources.js';
import { labelOf } from '../../kube/selectors.js';
import type { KubeObject, Labels, Pod } from '../../kube/types.js';
import { interned } from '../../util/collections.js';
import { stringifyJson } from '../../util/json.js';
import { isBuiltInRole, ownerOfRenamed, toGroup } from '../view/objects.js';
import { boundNamespaceOf } from '../view/sharing.js';
import { groupOfNamespace } from '../view/view.js';
import { ClaimedItem } from './claimed-item.js';
import { EVERYONE, type Chunks, type Item, type ResourceView, type Sight } from './items.js';

/** Outside Node's pool, where one long-lived object would pin the 8 KiB around it. */
function bytesOf(value: unknown): ArrayBuffer {
  const text = stringifyJson(value);
  const bytes = Buffer.allocUnsafeSlow(Buffer.byteLength(text));
  bytes.write(text);
  return bytes.buffer;
}

const sharedAudience = interned((groups: readonly string[]) => groups);

/** An object that all who see it see alike. */
class PlainItem implements Item, Sight {
  readonly key: string;
  readonly version: number;
  readonly labels: Labels | undefined;
  readonly nodeName: string | undefined;
  readonly phase: string | undefined;
  readonly pins: string | undefined;
  readonly #bytes: ArrayBuffer;

  constructor(
    { metadata }: KubeObject,
    seen: ApiObject,
    readonly audience: readonly string[],
    resource: string,
  ) {
    this.key = keyOf(metadata);
    this.version = Number(metadata.resourceVersion);
    this.labels = seen.metadata.labels;
    const pod = resource === 'pods' ? (seen as Pod) : undefined;
    this.nodeName = pod?.spec?.nodeName;
    this.phase = pod?.status?.phase;
    this.pins = labelOf(metadata.annotations, TOLERATIONS_ANNOTATION);
    this.#bytes = bytesOf(seen);
  }

  get chunks(): Chunks {
    return [Buffer.from(this.#bytes)];
  }

  get weight(): number {
    return this.#bytes.byteLength;
  }

  seenBy(group: string): Sight | undefined {
    return this.audience[0] === EVERYONE || this.audience.includes(group) ? this : undefined;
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
  return seen && new PlainItem(hostObject, seen, sharedAudience(audience), view.resource);
}
