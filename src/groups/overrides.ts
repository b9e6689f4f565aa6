// Which overrides are in force in a group, and whether they have one right answer.
import type { Membership } from './membership.js';
import type { NodeGroup } from './node-group.js';
import { clash, editsOf, fieldOf, shapeOf } from './override-edits.js';
import type { Kind, Override } from './override-schema.js';

export const WORKLOAD_KINDS: Kind[] = [
  ...['Deployment', 'StatefulSet', 'DaemonSet', 'ReplicaSet'].map((kind) => ({
    apiVersion: 'apps/v1',
    kind,
  })),
  ...['Job', 'CronJob'].map((kind) => ({ apiVersion: 'batch/v1', kind })),
  { apiVersion: 'v1', kind: 'Pod' },
];

/** An override as it applies to one group: defaults filled in and `{{group}}` replaced. */
export interface InForce extends Required<Override> {
  /** The group that declares it. */
  source: string;
}

export interface OverrideProblem {
  reason: 'Conflict' | 'PartialCover';
  message: string;
  kinds: Kind[];
}

export interface Resolution {
  /** In the order in which Karmada is to apply them: the highest priority last. */
  inForce: InForce[];
  problems: OverrideProblem[];
}

export interface Surroundings {
  membership: Membership;
  groupOf(name: string): NodeGroup | undefined;
  /** The groups whose overrides were last in force. A group with no nodes keeps their hard ones. */
  lastSources: Iterable<string>;
}

export const kindKey = ({ apiVersion, kind }: Kind): string => `${apiVersion}/${kind}`;
export const titleOf = ({ source, name }: InForce): string => `${source}/${name}`;

export function includesKind(kinds: readonly Kind[], wanted: Kind): boolean {
  return kinds.some(({ apiVersion, kind }) => kind === wanted.kind && apiVersion === wanted.apiVersion);
}

export function distinctKinds(kinds: Kind[]): Kind[] {
  return [...new Map(kinds.map((kind) => [kindKey(kind), kind])).values()];
}

export function hasHardOverride(group: NodeGroup | undefined): boolean {
  return group?.spec.overrides?.some(({ hard }) => hard) ?? false;
}

function withGroupName<T>(value: T, group: string): T {
  if (typeof value === 'string') return value.replaceAll('{{group}}', group) as T;
  if (Array.isArray(value)) return value.map((it: unknown) => withGroupName(it, group)) as T;
  if (typeof value !== 'object' || value === null) return value;
  return Object.fromEntries(Object.entries(value).map(([key, it]) => [key, withGroupName(it, group)])) as T;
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

function conflictBetween(a: InForce, b: InForce): OverrideProblem[] {
  const shared = a.kinds.filter((kind) => includesKind(b.kinds, kind));
  const found = [...new Set(shared.map(shapeOf))].flatMap((shape) => {
    const others = editsOf(b.overriders, shape);
    const edit = editsOf(a.overriders, shape).find((it) => others.some((other) => clash(it, other)));
    return edit ? shared.filter((kind) => shapeOf(kind) === shape).map((kind) => ({ kind, edit })) : [];
  });
  if (!found[0]) return [];
  const message = `the overrides ${titleOf(a)} and ${titleOf(b)} both have priority ${a.priority} and set ${fieldOf(found[0].edit)} differently`;
  return [{ reason: 'Conflict', message, kinds: found.map(({ kind }) => kind) }];
}

// As Karmada compares the policies' names.
const compare = (a: string, b: string): number => Number(a > b) - Number(a < b);

export function resolveOverrides(group: string, surroundings: Surroundings): Resolution {
  const declaredBy = (source: string): InForce[] =>
    (surroundings.groupOf(source)?.spec.overrides ?? []).map(
      ({ name, priority = 0, hard = false, ...rest }) => ({
        source,
        name,
        priority,
        hard,
        kinds: rest.kinds?.length ? distinctKinds(rest.kinds) : WORKLOAD_KINDS,
        overriders: withGroupName(rest.overriders, group),
      }),
    );
  const lineage = [group, ...surroundings.membership.ancestorsOf(group)];
  const { size } = surroundings.membership.nodesOf(group);
  const inForce = lineage.flatMap(declaredBy);
  const problems: OverrideProblem[] = [];
  for (const [source, shared] of [...coverOf(group, surroundings)].sort(([a], [b]) => compare(a, b))) {
    if (lineage.includes(source)) continue;
    for (const override of declaredBy(source).filter(({ hard }) => hard)) {
      const message = `the hard override ${titleOf(override)} covers only ${shared} of the ${size} nodes of ${group}`;
      if (shared === size) inForce.push(override);
      else problems.push({ reason: 'PartialCover', message, kinds: override.kinds });
    }
  }
  inForce.sort(
    (a, b) => a.priority - b.priority || compare(`${a.source}.${a.name}`, `${b.source}.${b.name}`),
  );
  const conflicts = inForce.flatMap((a, i) =>
    inForce.slice(i + 1).flatMap((b) => (a.priority === b.priority ? conflictBetween(a, b) : [])),
  );
  return { inForce, problems: [...conflicts, ...problems] };
}
