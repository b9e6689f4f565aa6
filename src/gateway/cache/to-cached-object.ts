// Turns a host's object into its cache entry.
import { CLAIMS_ANNOTATION, TOLERATIONS_ANNOTATION } from '../../api/labels.js';
import { groupsInLabels, ownerOfNamespace } from '../../api/names.js';
import { withoutManagedFields } from '../../kube/informer.js';
import type { ApiObject } from '../../kube/objects.js';
import { keyOf } from '../../kube/resources.js';
import { labelOf } from '../../kube/selectors.js';
import type { KubeObject, Labels, Pod } from '../../kube/types.js';
import { interned } from '../../util/collections.js';
import { stringifyJson } from '../../util/json.js';
import { isBuiltInRole, ownerOfRenamed, toGroup } from '../translate/objects.js';
import { boundNamespaceOf } from '../translate/sharing.js';
import { groupOfNamespace } from '../translate/view.js';
import {
  ALL_GROUPS,
  type CachedObject,
  type Chunks,
  type ProjectedObject,
  type ResourceView,
} from './cached-object.js';
import { ClaimedObject } from './claimed-object.js';

/** Allocates outside Node's buffer pool, where one long-lived object would keep a whole 8 KiB slab alive. */
function bytesOf(value: unknown): ArrayBuffer {
  const text = stringifyJson(value);
  const bytes = Buffer.allocUnsafeSlow(Buffer.byteLength(text));
  bytes.write(text);
  return bytes.buffer;
}

const internGroups = interned((groups: readonly string[]) => groups);

/** An object that looks the same to every group that sees it. */
class UniformObject implements CachedObject, ProjectedObject {
  readonly key: string;
  readonly version: number;
  readonly labels: Labels | undefined;
  readonly nodeName: string | undefined;
  readonly phase: string | undefined;
  readonly pins: string | undefined;
  readonly #bytes: ArrayBuffer;

  constructor(
    { metadata }: KubeObject,
    projected: ApiObject,
    readonly visibleTo: readonly string[],
    resource: string,
  ) {
    this.key = keyOf(metadata);
    this.version = Number(metadata.resourceVersion);
    this.labels = projected.metadata.labels;
    const pod = resource === 'pods' ? (projected as Pod) : undefined;
    this.nodeName = pod?.spec?.nodeName;
    this.phase = pod?.status?.phase;
    this.pins = labelOf(metadata.annotations, TOLERATIONS_ANNOTATION);
    this.#bytes = bytesOf(projected);
  }

  get chunks(): Chunks {
    return [Buffer.from(this.#bytes)];
  }

  get sizeBytes(): number {
    return this.#bytes.byteLength;
  }

  projectFor(group: string): ProjectedObject | undefined {
    return this.visibleTo[0] === ALL_GROUPS || this.visibleTo.includes(group) ? this : undefined;
  }
}

function groupsThatSee(object: KubeObject & ApiObject, view: ResourceView): (string | undefined)[] {
  const { metadata } = object;
  switch (view.scope) {
    case 'node':
      return groupsInLabels(metadata.labels);
    case 'namespace':
      return [ownerOfNamespace(metadata)?.group];
    case 'renamed':
      return [isBuiltInRole(view.resource, metadata) ? ALL_GROUPS : ownerOfRenamed(metadata)];
    case 'shared': {
      const bound = boundNamespaceOf(object);
      return [bound === undefined ? ALL_GROUPS : groupOfNamespace(view, bound)];
    }
    default:
      return [groupOfNamespace(view, metadata.namespace ?? '')];
  }
}

/** Undefined if no group sees the object. */
export function toCachedObject(
  hostObject: KubeObject & ApiObject,
  view: ResourceView,
): CachedObject | undefined {
  const isClaimed =
    view.scope === 'shared' && labelOf(hostObject.metadata.annotations, CLAIMS_ANNOTATION) !== undefined;
  if (isClaimed) return new ClaimedObject(withoutManagedFields(hostObject), view);
  const visibleTo = groupsThatSee(hostObject, view).filter((group) => group !== undefined);
  const [group] = visibleTo;
  const projected =
    group === undefined ? undefined : toGroup(withoutManagedFields(hostObject), { ...view, group });
  return projected && new UniformObject(hostObject, projected, internGroups(visibleTo), view.resource);
}
