// Which policies to write while the overrides of some kinds are invalid, and which kinds the gateway must reject.
import _ from 'lodash';
import type { Overriders, TypeMeta } from '../api/override-schema.js';
import { TimeSlicer } from '../util/time-slicer.js';
import { compileOverrides, type OverridePolicy } from './policies.js';
import { distinctKinds, includesKind, kindKey, type ResolvedOverride } from './resolve.js';

export interface OverridePlan {
  /** To be written. */
  wanted: OverridePolicy[];
  /** Stored policies that stay as they are. Any other that is not wanted is obsolete. */
  held: OverridePolicy[];
  /** The invalid kinds, and those whose new overrides cannot be written until these are fixed. */
  blockedKinds: TypeMeta[];
}

const kindsOf = ({ spec }: OverridePolicy): TypeMeta[] => spec.resourceSelectors;
const nameOf = ({ metadata }: OverridePolicy): string => metadata.name;

/** The overriders that Karmada applies to an object of this kind, in order. */
function effectOn(kind: TypeMeta, policies: OverridePolicy[]): Overriders[] {
  return _.sortBy(policies, nameOf)
    .filter((policy) => includesKind(kindsOf(policy), kind))
    .flatMap(({ spec }) => spec.overrideRules.map(({ overriders }) => overriders));
}

/** A policy cannot be split without rolling pods, so every kind that shares one with a frozen kind is frozen too. */
async function freezeKinds(
  group: string,
  inForce: ResolvedOverride[],
  frozen: TypeMeta[],
  stored: OverridePolicy[],
): Promise<Omit<OverridePlan, 'blockedKinds'> & { frozen: TypeMeta[] }> {
  const held = stored.filter((policy) => _.intersectionBy(kindsOf(policy), frozen, kindKey).length > 0);
  const unfrozen = inForce.map((it) => ({ ...it, kinds: _.differenceBy(it.kinds, frozen, kindKey) }));
  const wanted = await compileOverrides(group, unfrozen);
  const linkedKinds = [...held, ..._.intersectionBy(wanted, held, nameOf)].flatMap(kindsOf);
  const wider = distinctKinds([...frozen, ...linkedKinds]);
  return wider.length === frozen.length
    ? { frozen, held, wanted }
    : freezeKinds(group, inForce, wider, stored);
}

/** Invalid kinds keep their last valid policies. Another frozen kind is blocked only if its policies are outdated. */
export async function planPolicies(
  group: string,
  inForce: ResolvedOverride[],
  invalidKinds: TypeMeta[],
  stored: OverridePolicy[],
): Promise<OverridePlan> {
  const { frozen, held, wanted } = await freezeKinds(group, inForce, distinctKinds(invalidKinds), stored);
  const validFrozenKinds = _.differenceBy(frozen, invalidKinds, kindKey);
  const upToDate = validFrozenKinds.length > 0 ? await compileOverrides(group, inForce) : [];
  const isOutdated = (kind: TypeMeta): boolean => !_.isEqual(effectOn(kind, held), effectOn(kind, upToDate));
  const outdated = await new TimeSlicer().filter(validFrozenKinds, isOutdated);
  return { wanted, held, blockedKinds: distinctKinds([...invalidKinds, ...outdated]) };
}
