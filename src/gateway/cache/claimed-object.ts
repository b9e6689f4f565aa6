import { CLAIMS_ANNOTATION } from '../../api/labels.js';
import { shortHash } from '../../api/names.js';
import type { ApiObject } from '../../kube/objects.js';
import { labelOf } from '../../kube/selectors.js';
import type { KubeObject } from '../../kube/types.js';
import { stringifyJson } from '../../util/json.js';
import { renameReferences, renamerToGroup } from '../translate/references.js';
import { claimsRecordOf, commonMetadataOf, sharedProjector } from '../translate/sharing.js';
import type { View } from '../translate/view.js';
import {
  ALL_GROUPS,
  type CachedObject,
  type Chunks,
  type ProjectedObject,
  type ResourceView,
} from './cached-object.js';

const CLOSING = Buffer.from('}');
// Roughly how much larger the claims annotation is once it is decompressed.
const CLAIMS_COMPRESSION_RATIO = 40;

/** A shared object with claims. Each group's metadata is serialised on demand, and the rest only once. */
export class ClaimedObject implements CachedObject {
  readonly key: string;
  readonly version: number;
  readonly visibleTo = [ALL_GROUPS];
  readonly sizeBytes: number;
  readonly #project: (group: string) => ApiObject | undefined;
  readonly #commonDigest: string;
  readonly #claimByGroup: Map<string, string>;
  readonly #serializedFields = new Map<string, { value: unknown; bytes: Buffer }>();

  constructor(
    object: KubeObject & ApiObject,
    private readonly view: ResourceView,
  ) {
    this.key = object.metadata.name;
    this.version = Number(object.metadata.resourceVersion);
    const record = claimsRecordOf(object.metadata);
    this.#project = sharedProjector(object, view, record);
    const metadata = { ...commonMetadataOf(object.metadata), resourceVersion: undefined };
    this.#commonDigest = shortHash(stringifyJson([{ ...object, metadata }, record.hostOwned]));
    this.#claimByGroup = new Map(
      record.claims.map((it) => [it.group, JSON.stringify([it.labels, it.annotations])]),
    );
    for (const [field, value] of Object.entries(object))
      if (field !== 'metadata')
        this.#serializedFields.set(field, { value, bytes: this.#serialize(field, value) });
    const claims = labelOf(object.metadata.annotations, CLAIMS_ANNOTATION) ?? '';
    // Each field is held both as bytes and as parsed objects, which take about twice as much.
    this.sizeBytes = [...this.#serializedFields.values()].reduce(
      (sum, it) => sum + 3 * it.bytes.length,
      claims.length * CLAIMS_COMPRESSION_RATIO,
    );
  }

  projectFor(group: string): ProjectedObject | undefined {
    const projected = this.#project(group);
    if (!projected) return undefined;
    const render = (): Chunks => this.#render(projected, { ...this.view, group });
    return {
      key: this.key,
      labels: projected.metadata.labels,
      get chunks() {
        return render();
      },
    };
  }

  differsOnlyInVersion(before: CachedObject | undefined, group: string): boolean {
    return (
      before instanceof ClaimedObject &&
      before.#commonDigest === this.#commonDigest &&
      before.#claimByGroup.get(group) === this.#claimByGroup.get(group)
    );
  }

  #render(projected: ApiObject, view: View): Chunks {
    const { metadata, ...rest } = renameReferences(projected, view, renamerToGroup(view));
    const fields = Object.entries(rest).map(([field, value]) => {
      const serialized = this.#serializedFields.get(field);
      return serialized && serialized.value === value ? serialized.bytes : this.#serialize(field, value);
    });
    return [Buffer.from(`{"metadata":${stringifyJson(metadata)}`), ...fields, CLOSING];
  }

  #serialize(field: string, value: unknown): Buffer {
    return Buffer.from(`,${JSON.stringify(field)}:${stringifyJson(value)}`);
  }
}
