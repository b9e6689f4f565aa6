// Which policies to write while some kinds have no right answer, and what the gateway has to refuse meanwhile.
import _ from 'lodash';
import type { Overriders, TypeMeta } from '../api/override-schema.js';
import { TimeSlicer } from '../util/time-slicer.js';
import { compileOverrides, type OverridePolicy } from './policies.js';
import { distinctKinds, includesKind, kindKey, type ResolvedOverride } from './resolve.js';

export interface Plan {
  /** To be written. */
  wanted: OverridePolicy[];
  /** Stored policies that stay as they are. Any other that is not wanted is obsolete. */
  held: OverridePolicy[];
  /** The kinds with a problem, and those whose new overrides have to wait with them. */
  blockedKinds: TypeMeta[];
}

const kindsOf = ({ spec }: OverridePolicy): TypeMeta[] => spec.resourceSelectors;
const nameOf = ({ metadata }: OverridePolicy): string => metadata.name;

/** What Karmada does to an object of this kind, in its order. */
function effectOn(kind: TypeMeta, policies: OverridePolicy[]): Overriders[] {
  return _.sortBy(policies, nameOf)
    .filter((policy) => includesKind(kindsOf(policy), kind))
    .flatMap(({ spec }) => spec.overrideRules.map(({ overriders }) => overriders));
}

/**
 * The last valid policies of the troubled kinds stay. A policy cannot be split without rolling pods, so a kind
 * that shares one with them is frozen too, and is blocked if it would otherwise be deployed with outdated overrides.
 */
export async function planPolicies(
  group: string,
  inForce: ResolvedOverride[],
  troubled: TypeMeta[],
  stored: OverridePolicy[],
): Promise<Plan> {
  let frozen = distinctKinds(troubled);
  for (;;) {
    const held = stored.filter((policy) => _.intersectionBy(kindsOf(policy), frozen, kindKey).length > 0);
    const free = inForce.map((it) => ({ ...it, kinds: _.differenceBy(it.kinds, frozen, kindKey) }));
    const wanted = await compileOverrides(group, free);
    const entangled = [...held, ..._.intersectionBy(wanted, held, nameOf)].flatMap(kindsOf);
    const wider = distinctKinds([...frozen, ...entangled]);
    if (wider.length === frozen.length) {
      const bystanders = _.differenceBy(frozen, troubled, kindKey);
      const ideal = bystanders.length > 0 ? await compileOverrides(group, inForce) : [];
      const isOutdated = (kind: TypeMeta): boolean => !_.isEqual(effectOn(kind, held), effectOn(kind, ideal));
      const outdated = await new TimeSlicer().filter(bystanders, isOutdated);
      return { wanted, held, blockedKinds: distinctKinds([...troubled, ...outdated]) };
    }
    frozen = wider;
  }
}
