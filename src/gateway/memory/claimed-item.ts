import { CLAIMS_ANNOTATION } from '../../api/labels.js';
import { shortHash } from '../../api/names.js';
import type { ApiObject } from '../../kube/objects.js';
import { labelOf } from '../../kube/selectors.js';
import type { KubeObject } from '../../kube/types.js';
import { stringifyJson } from '../../util/json.js';
import { towardsGroup, withReferences } from '../view/references.js';
import { commonMarksOf, recordOf, sightsOf } from '../view/sharing.js';
import type { View } from '../view/view.js';
import { EVERYONE, type Chunks, type Item, type ResourceView, type Sight } from './items.js';

const CLOSING = Buffer.from('}');
// Roughly how much larger the claims are once they are unpacked.
const CLAIMS_PACKING = 40;

/** A shared object with claims. Each group's metadata is written when it asks; the rest once for all. */
export class ClaimedItem implements Item {
  readonly key: string;
  readonly version: number;
  readonly audience = [EVERYONE];
  readonly weight: number;
  readonly #sightOf: (group: string) => ApiObject | undefined;
  readonly #commonDigest: string;
  readonly #ownMarks: Map<string, string>;
  readonly #written = new Map<string, { value: unknown; bytes: Buffer }>();

  constructor(
    object: KubeObject & ApiObject,
    private readonly view: ResourceView,
  ) {
    this.key = object.metadata.name;
    this.version = Number(object.metadata.resourceVersion);
    const record = recordOf(object.metadata);
    this.#sightOf = sightsOf(object, view, record);
    const metadata = { ...commonMarksOf(object.metadata), resourceVersion: undefined };
    this.#commonDigest = shortHash(stringifyJson([{ ...object, metadata }, record.hostOwned]));
    this.#ownMarks = new Map(
      record.claims.map((it) => [it.group, JSON.stringify([it.labels, it.annotations])]),
    );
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

  repeats(before: Item | undefined, group: string): boolean {
    return (
      before instanceof ClaimedItem &&
      before.#commonDigest === this.#commonDigest &&
      before.#ownMarks.get(group) === this.#ownMarks.get(group)
    );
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
