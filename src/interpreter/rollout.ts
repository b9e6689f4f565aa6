// What Deployments, StatefulSets and DaemonSets share: generations, counters, and a group's progress.
import { z } from 'zod';
import { conditionsSchema, type Verdict } from './conditions.js';
import { NO_GROUPS, silence, trouble, type Shortfall, type Trouble } from './groups-ready.js';
import { unlessZero } from './patch.js';
import { count, fields, int64, total, type Fields, type Group, type Int64, type Item } from './protocol.js';
import { retainsReplicas } from './replicas.js';

const TEMPLATE_GENERATION = 'resourcetemplate.karmada.io/generation';

export const metadataSchema = z
  .object({ name: z.string().optional(), generation: int64.optional(), annotations: fields.nullish() })
  .default({});

/** The part of a template's status that a merge builds on. */
export const mergedStatusShape = { observedGeneration: int64.optional(), conditions: conditionsSchema };

export const generationsShape = {
  generation: int64.optional(),
  observedGeneration: int64.optional(),
  resourceTemplateGeneration: int64.optional(),
};

type Generations = z.infer<z.ZodObject<typeof generationsShape>>;

interface Member {
  metadata: z.infer<typeof metadataSchema>;
  status?: { observedGeneration?: Int64 } | null;
}

/** A member's generations, under the names that Karmada's own interpreter gives them. */
export function generationsOf({ metadata, status }: Member): Generations {
  const text = metadata.annotations?.[TEMPLATE_GENERATION];
  const digits = typeof text === 'string' && /^\d{1,19}$/.test(text) ? text : undefined;
  return {
    generation: metadata.generation,
    resourceTemplateGeneration: digits && (digits.length < 16 ? Number(digits) : BigInt(digits)),
    observedGeneration: status?.observedGeneration,
  } as Generations;
}

/** Whether a member's status is about its present spec. */
export function isObserved({ metadata, status }: Member): boolean {
  return status != null && (status.observedGeneration ?? 0) === (metadata.generation ?? 0);
}

function hasReceived(report: Generations, generation: Int64 = 0): boolean {
  return (report.resourceTemplateGeneration ?? 0) >= generation;
}

/** Whether a group's report is about this generation of the template. */
export function isCurrent(report: Generations | undefined, generation?: Int64): boolean {
  if (!report) return false;
  return (report.observedGeneration ?? 0) >= (report.generation ?? 0) && hasReceived(report, generation);
}

/** The template's generation once every group has seen it; until then, the last that all saw. */
export function observedGenerationOf(
  { metadata, status }: Member,
  groups: Group<Generations>[],
): Int64 | undefined {
  const isSeen = groups.every(({ report }) => isCurrent(report, metadata.generation));
  return isSeen ? metadata.generation : status?.observedGeneration;
}

type Counts<Name extends string> = Partial<Record<Name, number>>;

/** A kind's pod counters. The API writes those in `always` even at zero. */
export class Counters<Name extends string> {
  readonly shape: Record<Name, z.ZodOptional<typeof count>>;
  readonly #names: Name[];

  constructor(
    omittedAtZero: Name[],
    private readonly always: Name[] = [],
  ) {
    this.#names = [...omittedAtZero, ...always];
    this.shape = Object.fromEntries(this.#names.map((name) => [name, count.optional()])) as typeof this.shape;
  }

  of(status: Counts<Name> | null | undefined): Counts<Name> {
    return this.#each((name) => status?.[name] ?? 0);
  }

  sum(groups: Group<Counts<Name>>[]): Counts<Name> {
    return this.#each((name) => total(groups, (report) => report[name]));
  }

  #each(valueOf: (name: Name) => number): Counts<Name> {
    const counts: Counts<Name> = {};
    for (const name of this.#names)
      counts[name] = this.always.includes(name) ? valueOf(name) : unlessZero(valueOf(name));
    return counts;
  }
}

export interface Progress {
  desired: number;
  available: number;
  updated: number;
  /** Pods that stay on an old template until the user acts: by a pause, a partition or OnDelete. */
  heldBack: number;
}

/** Karmada's rule for health, except that pods held back need only be available. */
export function isHealthy({ desired, available, updated, heldBack }: Progress): boolean {
  return updated >= desired - heldBack && available >= Math.max(updated, desired);
}

export interface Standing extends Progress {
  /** Pods of any template, if more than `desired` means that the rollout is not over. */
  running?: number;
  /** The member's own account of what is wrong. */
  cause?: Verdict;
  hasFailed?: boolean;
}

/** What keeps a group from having rolled out this generation of the template, if anything. */
export function rolloutTrouble(
  item: Item,
  report: Generations,
  generation: Int64 | undefined,
  { desired, available, updated, heldBack, running = 0, cause, hasFailed }: Standing,
): Trouble | undefined {
  if (!report.observedGeneration && available + running === 0 && !isCurrent(report)) return silence(item);
  const found = (reason: Trouble['reason'], note?: string, more?: string): Trouble => {
    const detail = `${available}/${desired}${note ? `, ${note}` : ''}${more ? `: ${more}` : ''}`;
    return trouble(item, reason, detail, available / (desired || 1));
  };
  if (!isCurrent(report, generation)) {
    const note = hasReceived(report, generation) ? 'catching up' : 'on an older template';
    return found(available < desired ? 'GroupNotReady' : 'GroupUpdating', note);
  }
  if (hasFailed) return found('GroupFailed', cause?.reason, cause?.message);
  if (available < desired) return found('GroupNotReady', cause?.reason, cause?.message);
  if (updated < desired - heldBack) return found('GroupUpdating', `${updated} updated`);
  if (running > desired && heldBack === 0) return found('GroupUpdating', `${running - desired} to stop`);
  return item.health === 'Unhealthy' && heldBack === 0 ? found('GroupNotReady', 'unhealthy') : undefined;
}

/** Replicas that no group was given: Karmada found no room, or has not written every Work yet. */
export function unplaced<Report>(
  object: Fields,
  replicas: number,
  groups: Group<Report>[],
  desiredBy: (report: Report) => number,
): Shortfall | undefined {
  if (groups.length === 0) return replicas > 0 ? NO_GROUPS : undefined;
  const placed = total(groups, desiredBy);
  if (placed >= replicas || groups.some(({ report }) => !report) || retainsReplicas(object)) return undefined;
  return { reason: 'ReplicasNotPlaced', message: `groups were given ${placed} of ${replicas} replicas` };
}
