// Overrides as stock ClusterOverridePolicies, which Karmada applies in the order of their names.
import { stringifyJson } from '../kube/json.js';
import { resource } from '../kube/resources.js';
import { labelOf } from '../kube/selectors.js';
import type { KubeObject } from '../kube/types.js';
import { shortHash } from './names.js';
import { editsOf, filterEdits, obstructs, shapeOf } from './override-edits.js';
import type { Kind, Overriders } from './override-schema.js';
import { includesKind, kindKey, titleOf, type InForce } from './overrides.js';

export interface OverridePolicy extends KubeObject {
  spec: {
    resourceSelectors: Kind[];
    overrideRules: { targetCluster: { clusterNames: string[] }; overriders: Overriders }[];
  };
}

export const OVERRIDE_POLICIES = resource<OverridePolicy>(
  'policy.karmada.io/v1alpha1',
  'ClusterOverridePolicy',
  'clusteroverridepolicies',
);

/** On a policy: `<group that declares the override>/<its name>`. */
const OVERRIDE_ANNOTATION = 'edgegroups.dev/override';
const PRIORITY_ANNOTATION = 'edgegroups.dev/priority';

export function originOfPolicy({ metadata }: OverridePolicy): Pick<InForce, 'source' | 'name' | 'priority'> {
  const [source = '', name = ''] = labelOf(metadata.annotations, OVERRIDE_ANNOTATION)?.split('/') ?? [];
  return { source, name, priority: Number(labelOf(metadata.annotations, PRIORITY_ANNOTATION)) };
}

/** Text that sorts as the 32-bit number does. */
function sortable(priority: number): string {
  return priority < 0
    ? `n${String(2 ** 31 + priority).padStart(10, '0')}`
    : `p${String(priority).padStart(10, '0')}`;
}

/** The override's kinds, grouped by what is left of it once the later overrides have had their way. */
function variantsOf(override: InForce, later: InForce[]): { kinds: Kind[]; overriders: Overriders }[] {
  const variants = new Map<string, { kinds: Kind[]; overriders: Overriders }>();
  for (const kind of override.kinds) {
    const shape = shapeOf(kind);
    const winners = later
      .filter((it) => includesKind(it.kinds, kind))
      .map((it) => editsOf(it.overriders, shape));
    const overriders = filterEdits(override.overriders, shape, (edit) => !obstructs(edit, winners));
    const key = stringifyJson(overriders);
    variants.set(key, { kinds: [...(variants.get(key)?.kinds ?? []), kind], overriders });
  }
  return [...variants.values()];
}

/** A policy for each override, or several for one that has to give way for only some of its kinds. */
export function compileOverrides(group: string, inForce: InForce[]): OverridePolicy[] {
  return inForce.flatMap((override, index) => {
    const { priority, source, name } = override;
    const annotations = { [OVERRIDE_ANNOTATION]: titleOf(override), [PRIORITY_ANNOTATION]: String(priority) };
    return variantsOf(override, inForce.slice(index + 1)).map(({ kinds, overriders }, i) => {
      const variant = i === 0 ? [] : [shortHash(kinds.map(kindKey).join())];
      return {
        metadata: {
          name: ['edgegroups', group, sortable(priority), source, name, ...variant].join('.'),
          annotations,
        },
        spec: {
          resourceSelectors: kinds,
          overrideRules: [{ targetCluster: { clusterNames: [group] }, overriders }],
        },
      };
    });
  });
}
