// Overrides as stock ClusterOverridePolicies, which Karmada applies in the order of their names.
import { OVERRIDE_ANNOTATION, PRIORITY_ANNOTATION } from '../api/labels.js';
import { shortHash } from '../api/names.js';
import type { Overriders, TypeMeta } from '../api/override-schema.js';
import { resource } from '../kube/resources.js';
import { labelOf } from '../kube/selectors.js';
import type { KubeObject } from '../kube/types.js';
import { stringifyJson } from '../util/json.js';
import { TimeSlicer } from '../util/time-slicer.js';
import { editIndexOf, editsOf, filterEdits, obstructs, shapeOf, type Shape } from './edits.js';
import { includesKind, kindKey, overrideNameOf, type ResolvedOverride } from './resolve.js';

export interface OverridePolicy extends KubeObject {
  spec: {
    resourceSelectors: TypeMeta[];
    overrideRules: { targetCluster: { clusterNames: string[] }; overriders: Overriders }[];
  };
}

export const OVERRIDE_POLICIES = resource<OverridePolicy>(
  'policy.karmada.io/v1alpha1',
  'ClusterOverridePolicy',
  'clusteroverridepolicies',
);

export function originOfPolicy({
  metadata,
}: OverridePolicy): Pick<ResolvedOverride, 'source' | 'name' | 'priority'> {
  const [source = '', name = ''] = labelOf(metadata.annotations, OVERRIDE_ANNOTATION)?.split('/') ?? [];
  return { source, name, priority: Number(labelOf(metadata.annotations, PRIORITY_ANNOTATION)) };
}

/** Text that sorts as the 32-bit number does. */
function sortable(priority: number): string {
  return priority < 0
    ? `n${String(2 ** 31 + priority).padStart(10, '0')}`
    : `p${String(priority).padStart(10, '0')}`;
}

interface Variant {
  kinds: TypeMeta[];
  overriders: Overriders;
}

/** What is left of an override, on objects of one shape, once the winners have had their way. */
async function remainderOf(
  { overriders }: ResolvedOverride,
  winners: ResolvedOverride[],
  shape: Shape,
  pacer: TimeSlicer,
): Promise<Overriders> {
  const indexes: ReturnType<typeof editIndexOf>[] = [];
  for (const winner of winners) {
    await pacer.yieldIfDue();
    indexes.push(editIndexOf(winner.overriders, shape));
  }
  const edits = editsOf(overriders, shape);
  const dropped = new Set<unknown>(await pacer.filter(edits, (edit) => obstructs(edit, indexes)));
  let position = 0;
  return filterEdits(overriders, shape, () => !dropped.has(edits[position++]));
}

/** The override's kinds, grouped by what is left of it for them. */
async function variantsOf(
  override: ResolvedOverride,
  later: ResolvedOverride[],
  pacer: TimeSlicer,
): Promise<Variant[]> {
  const byCircumstances = new Map<string, Variant>();
  const byRemainder = new Map<string, Variant>();
  for (const kind of override.kinds) {
    await pacer.yieldIfDue();
    const winners = later.filter((it) => includesKind(it.kinds, kind));
    const circumstances = [shapeOf(kind), ...winners.map(overrideNameOf)].join();
    let variant = byCircumstances.get(circumstances);
    if (!variant) {
      const overriders = await remainderOf(override, winners, shapeOf(kind), pacer);
      const remainder = stringifyJson(overriders);
      variant = byRemainder.get(remainder) ?? { kinds: [], overriders };
      byRemainder.set(remainder, variant);
      byCircumstances.set(circumstances, variant);
    }
    variant.kinds.push(kind);
  }
  return [...byRemainder.values()];
}

/** A policy for each override, or several for one that has to give way for only some of its kinds. */
export async function compileOverrides(
  group: string,
  inForce: ResolvedOverride[],
): Promise<OverridePolicy[]> {
  const pacer = new TimeSlicer();
  const policies: OverridePolicy[] = [];
  for (const [index, override] of inForce.entries()) {
    const { priority, source, name } = override;
    const annotations = {
      [OVERRIDE_ANNOTATION]: overrideNameOf(override),
      [PRIORITY_ANNOTATION]: String(priority),
    };
    const variants = await variantsOf(override, inForce.slice(index + 1), pacer);
    for (const [i, { kinds, overriders }] of variants.entries()) {
      const suffix = i === 0 ? [] : [shortHash(kinds.map(kindKey).join())];
      policies.push({
        metadata: {
          name: ['edgegroups', group, sortable(priority), source, name, ...suffix].join('.'),
          annotations,
        },
        spec: {
          resourceSelectors: kinds,
          overrideRules: [{ targetCluster: { clusterNames: [group] }, overriders }],
        },
      });
    }
  }
  return policies;
}
