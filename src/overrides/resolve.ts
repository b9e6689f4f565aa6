// Which overrides apply to a group, and whether they conflict or cover only a part of it.
import _ from 'lodash';
import type { NodeGroup } from '../api/node-group.js';
import type { Override, TypeMeta } from '../api/override-schema.js';
import type { Membership } from '../groups/membership.js';
import { KINDS } from '../kube/kinds.js';
import { TimeSlicer } from '../util/time-slicer.js';
import { conflictsWithEdits, editIndexOf, editsOf, describeEditedField, containerLayoutOf } from './edits.js';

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

interface ResolveContext {
  membership: Membership;
  groupOf(name: string): NodeGroup | undefined;
  /** The groups whose overrides applied last time. A group with no nodes keeps their hard overrides. */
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
function sharedNodeCounts(group: string, context: ResolveContext): Map<string, number> {
  const { membership } = context;
  const nodes = membership.nodesOf(group);
  const shared = new Map<string, number>();
  if (nodes.size === 0) for (const source of context.lastSources) shared.set(source, 0);
  for (const node of nodes)
    for (const other of membership.groupsOf(node)) shared.set(other, (shared.get(other) ?? 0) + 1);
  return new Map([...shared].filter(([other]) => hasHardOverride(context.groupOf(other))));
}

async function conflictBetween(
  a: ResolvedOverride,
  b: ResolvedOverride,
  slicer: TimeSlicer,
): Promise<OverrideProblem | undefined> {
  const shared = _.intersectionBy(a.kinds, b.kinds, kindKey);
  const kinds: TypeMeta[] = [];
  let field: string | undefined;
  for (const layout of new Set(shared.map(containerLayoutOf))) {
    await slicer.yieldIfDue();
    const others = editIndexOf(b.overriders, layout);
    const [edit] = await slicer.filter(editsOf(a.overriders, layout), (it) => conflictsWithEdits(it, others));
    if (!edit) continue;
    field ??= describeEditedField(edit);
    kinds.push(...shared.filter((kind) => containerLayoutOf(kind) === layout));
  }
  if (field === undefined) return undefined;
  const message = `the overrides ${overrideNameOf(a)} and ${overrideNameOf(b)} both have priority ${a.priority} and set ${field} differently`;
  return { reason: 'Conflict', message, kinds };
}

/** The overrides that apply to a group, as declared, and a problem for each hard one that covers only some nodes. */
function applicableOverrides(group: string, context: ResolveContext): Resolution {
  const declaredBy = (source: string): ResolvedOverride[] =>
    (context.groupOf(source)?.spec.overrides ?? []).map(
      ({ name, priority = 0, hard = false, kinds, overriders }) => ({
        source,
        name,
        priority,
        hard,
        kinds: kinds?.length ? distinctKinds(kinds) : DEFAULT_KINDS,
        overriders,
      }),
    );
  const selfAndAncestors = [group, ...context.membership.ancestorsOf(group)];
  const { size } = context.membership.nodesOf(group);
  const inForce = selfAndAncestors.flatMap(declaredBy);
  const problems: OverrideProblem[] = [];
  for (const [source, shared] of _.sortBy([...sharedNodeCounts(group, context)], 0)) {
    if (selfAndAncestors.includes(source)) continue;
    for (const override of declaredBy(source).filter(({ hard }) => hard)) {
      const message = `the hard override ${overrideNameOf(override)} covers only ${shared} of the ${size} nodes of ${group}`;
      if (shared === size) inForce.push(override);
      else problems.push({ reason: 'PartialCover', message, kinds: override.kinds });
    }
  }
  // The same order as that of the policies' names, by which Karmada applies them.
  return { inForce: _.sortBy(inForce, 'priority', ({ source, name }) => `${source}.${name}`), problems };
}

/** Reads the context before the first await, then compares in time slices: a group can have thousands of edits. */
export async function resolveOverrides(group: string, context: ResolveContext): Promise<Resolution> {
  const slicer = new TimeSlicer();
  const { inForce, problems } = applicableOverrides(group, context);
  for (const override of inForce) {
    await slicer.yieldIfDue();
    override.overriders = withGroupName(override.overriders, group);
  }
  const conflicts: OverrideProblem[] = [];
  for (const [i, a] of inForce.entries()) {
    for (const b of inForce.slice(i + 1).filter(({ priority }) => priority === a.priority)) {
      await slicer.yieldIfDue();
      const conflict = await conflictBetween(a, b, slicer);
      if (conflict) conflicts.push(conflict);
    }
  }
  return { inForce, problems: [...conflicts, ...problems] };
}
