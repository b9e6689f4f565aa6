// Which overrides are in force in a group, and whether they have one right answer.
import _ from 'lodash';
import type { NodeGroup } from '../api/node-group.js';
import type { Override, TypeMeta } from '../api/override-schema.js';
import type { Membership } from '../groups/membership.js';
import { KINDS } from '../kube/kinds.js';
import { TimeSlicer } from '../util/time-slicer.js';
import { clashes, editIndexOf, editsOf, fieldOf, shapeOf } from './edits.js';

/** What an override without `kinds` applies to. */
export const DEFAULT_KINDS: TypeMeta[] = KINDS.filter((it) => it.isOverridden).map(
  ({ resource: { apiVersion, kind } }) => ({ apiVersion, kind }),
);

/** An override as it applies to one group: defaults filled in and `{{group}}` replaced. */
export interface ResolvedOverride extends Required<Override> {
  /** The group that declares it. */
  source: string;
}

interface OverrideProblem {
  reason: 'Conflict' | 'PartialCover';
  message: string;
  kinds: TypeMeta[];
}

interface Resolution {
  /** In the order in which Karmada is to apply them: the highest priority last. */
  inForce: ResolvedOverride[];
  problems: OverrideProblem[];
}

interface Surroundings {
  membership: Membership;
  groupOf(name: string): NodeGroup | undefined;
  /** The groups whose overrides were last in force. A group with no nodes keeps their hard ones. */
  lastSources: Iterable<string>;
}

export const kindKey = ({ apiVersion, kind }: TypeMeta): string => `${apiVersion}/${kind}`;
export const overrideNameOf = ({ source, name }: ResolvedOverride): string => `${source}/${name}`;

export function includesKind(kinds: readonly TypeMeta[], wanted: TypeMeta): boolean {
  return kinds.some(({ apiVersion, kind }) => kind === wanted.kind && apiVersion === wanted.apiVersion);
}

export function distinctKinds(kinds: TypeMeta[]): TypeMeta[] {
  return _.uniqBy(kinds, kindKey);
}

export function hasHardOverride(group: NodeGroup | undefined): boolean {
  return group?.spec.overrides?.some(({ hard }) => hard) ?? false;
}

function withGroupName<T>(value: T, group: string): T {
  if (typeof value === 'string') return value.replaceAll('{{group}}', group) as T;
  if (Array.isArray(value)) return value.map((it: unknown) => withGroupName(it, group)) as T;
  if (typeof value !== 'object' || value === null) return value;
  return Object.fromEntries(withGroupName(Object.entries(value), group)) as T;
}

/** For each other group with a hard override, how many of this group's nodes it holds. */
function coverOf(group: string, surroundings: Surroundings): Map<string, number> {
  const { membership } = surroundings;
  const nodes = membership.nodesOf(group);
  const shared = new Map<string, number>();
  if (nodes.size === 0) for (const source of surroundings.lastSources) shared.set(source, 0);
  for (const node of nodes)
    for (const other of membership.groupsOf(node)) shared.set(other, (shared.get(other) ?? 0) + 1);
  return new Map([...shared].filter(([other]) => hasHardOverride(surroundings.groupOf(other))));
}

async function conflictBetween(
  a: ResolvedOverride,
  b: ResolvedOverride,
  pacer: TimeSlicer,
): Promise<OverrideProblem | undefined> {
  const shared = _.intersectionBy(a.kinds, b.kinds, kindKey);
  const kinds: TypeMeta[] = [];
  let field: string | undefined;
  for (const shape of new Set(shared.map(shapeOf))) {
    await pacer.yieldIfDue();
    const others = editIndexOf(b.overriders, shape);
    const [edit] = await pacer.filter(editsOf(a.overriders, shape), (it) => clashes(it, others));
    if (!edit) continue;
    field ??= fieldOf(edit);
    kinds.push(...shared.filter((kind) => shapeOf(kind) === shape));
  }
  if (field === undefined) return undefined;
  const message = `the overrides ${overrideNameOf(a)} and ${overrideNameOf(b)} both have priority ${a.priority} and set ${field} differently`;
  return { reason: 'Conflict', message, kinds };
}

/** The overrides that reach a group, as they were declared, and the hard ones that reach only a part of it. */
function overridesReaching(group: string, surroundings: Surroundings): Resolution {
  const declaredBy = (source: string): ResolvedOverride[] =>
    (surroundings.groupOf(source)?.spec.overrides ?? []).map(
      ({ name, priority = 0, hard = false, kinds, overriders }) => ({
        source,
        name,
        priority,
        hard,
        kinds: kinds?.length ? distinctKinds(kinds) : DEFAULT_KINDS,
        overriders,
      }),
    );
  const lineage = [group, ...surroundings.membership.ancestorsOf(group)];
  const { size } = surroundings.membership.nodesOf(group);
  const inForce = lineage.flatMap(declaredBy);
  const problems: OverrideProblem[] = [];
  for (const [source, shared] of _.sortBy([...coverOf(group, surroundings)], 0)) {
    if (lineage.includes(source)) continue;
    for (const override of declaredBy(source).filter(({ hard }) => hard)) {
      const message = `the hard override ${overrideNameOf(override)} covers only ${shared} of the ${size} nodes of ${group}`;
      if (shared === size) inForce.push(override);
      else problems.push({ reason: 'PartialCover', message, kinds: override.kinds });
    }
  }
  // As Karmada compares the policies' names.
  return { inForce: _.sortBy(inForce, 'priority', ({ source, name }) => `${source}.${name}`), problems };
}

/** Reads the surroundings at once, and then compares in slices: a group can have thousands of edits. */
export async function resolveOverrides(group: string, surroundings: Surroundings): Promise<Resolution> {
  const pacer = new TimeSlicer();
  const { inForce, problems } = overridesReaching(group, surroundings);
  for (const override of inForce) {
    await pacer.yieldIfDue();
    override.overriders = withGroupName(override.overriders, group);
  }
  const conflicts: OverrideProblem[] = [];
  for (const [i, a] of inForce.entries()) {
    for (const b of inForce.slice(i + 1).filter(({ priority }) => priority === a.priority)) {
      await pacer.yieldIfDue();
      const conflict = await conflictBetween(a, b, pacer);
      if (conflict) conflicts.push(conflict);
    }
  }
  return { inForce, problems: [...conflicts, ...problems] };
}
