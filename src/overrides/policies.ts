// Overrides as stock ClusterOverridePolicies, which Karmada applies in the order of their names.
import { OVERRIDE_ANNOTATION, PRIORITY_ANNOTATION } from '../api/labels.js';
import { shortHash } from '../api/names.js';
import type { Overriders, TypeMeta } from '../api/override-schema.js';
import { resource } from '../kube/resources.js';
import { labelOf } from '../kube/selectors.js';
import type { KubeObject } from '../kube/types.js';
import { stringifyJson } from '../util/json.js';
import { TimeSlicer } from '../util/time-slicer.js';
import {
  editIndexOf,
  editsOf,
  filterEdits,
  blocksLaterEdits,
  containerLayoutOf,
  type ContainerLayout,
} from './edits.js';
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

/** Formats a 32-bit priority as text that sorts in numeric order. */
function sortablePriority(priority: number): string {
  return priority < 0
    ? `n${String(2 ** 31 + priority).padStart(10, '0')}`
    : `p${String(priority).padStart(10, '0')}`;
}

interface Variant {
  kinds: TypeMeta[];
  overriders: Overriders;
}

/** An override's overriders for one layout, without the edits that would block the overrides that win over it. */
async function remainingOverriders(
  { overriders }: ResolvedOverride,
  winners: ResolvedOverride[],
  layout: ContainerLayout,
  slicer: TimeSlicer,
): Promise<Overriders> {
  const indexes: ReturnType<typeof editIndexOf>[] = [];
  for (const winner of winners) {
    await slicer.yieldIfDue();
    indexes.push(editIndexOf(winner.overriders, layout));
  }
  const edits = editsOf(overriders, layout);
  const dropped = new Set<unknown>(await slicer.filter(edits, (edit) => blocksLaterEdits(edit, indexes)));
  let position = 0;
  return filterEdits(overriders, layout, () => !dropped.has(edits[position++]));
}

/** Groups an override's kinds by the overriders that remain for them. */
async function variantsOf(
  override: ResolvedOverride,
  later: ResolvedOverride[],
  slicer: TimeSlicer,
): Promise<Variant[]> {
  const byInputs = new Map<string, Variant>();
  const byRemainder = new Map<string, Variant>();
  for (const kind of override.kinds) {
    await slicer.yieldIfDue();
    const winners = later.filter((it) => includesKind(it.kinds, kind));
    const inputs = [containerLayoutOf(kind), ...winners.map(overrideNameOf)].join();
    let variant = byInputs.get(inputs);
    if (!variant) {
      const overriders = await remainingOverriders(override, winners, containerLayoutOf(kind), slicer);
      const remainder = stringifyJson(overriders);
      variant = byRemainder.get(remainder) ?? { kinds: [], overriders };
      byRemainder.set(remainder, variant);
      byInputs.set(inputs, variant);
    }
    variant.kinds.push(kind);
  }
  return [...byRemainder.values()];
}

/** One policy for each override, or several if it loses edits for only some of its kinds. */
export async function compileOverrides(
  group: string,
  inForce: ResolvedOverride[],
): Promise<OverridePolicy[]> {
  const slicer = new TimeSlicer();
  const policies: OverridePolicy[] = [];
  for (const [index, override] of inForce.entries()) {
    const { priority, source, name } = override;
    const annotations = {
      [OVERRIDE_ANNOTATION]: overrideNameOf(override),
      [PRIORITY_ANNOTATION]: String(priority),
    };
    const variants = await variantsOf(override, inForce.slice(index + 1), slicer);
    for (const [i, { kinds, overriders }] of variants.entries()) {
      const suffix = i === 0 ? [] : [shortHash(kinds.map(kindKey).join())];
      policies.push({
        metadata: {
          name: ['edgegroups', group, sortablePriority(priority), source, name, ...suffix].join('.'),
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
