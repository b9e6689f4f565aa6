import type { z } from 'zod';
import { countSchema } from './fields.js';
import { sumReports, type MemberStatus } from './member-status.js';
import { omitZero } from './patch.js';

type Counts<Name extends string> = Partial<Record<Name, number>>;

/** Reads and sums the pod counters in a kind's status. The API server writes those in `always` even at zero. */
export class PodCounters<Name extends string> {
  readonly shape: Record<Name, z.ZodOptional<typeof countSchema>>;
  readonly #names: Name[];

  constructor(
    omittedAtZero: Name[],
    private readonly always: Name[] = [],
  ) {
    this.#names = [...omittedAtZero, ...always];
    this.shape = Object.fromEntries(
      this.#names.map((name) => [name, countSchema.optional()]),
    ) as typeof this.shape;
  }

  of(status: Counts<Name> | null | undefined): Counts<Name> {
    return this.#each((name) => status?.[name] ?? 0);
  }

  sum(groups: MemberStatus<Counts<Name>>[]): Counts<Name> {
    return this.#each((name) => sumReports(groups, (report) => report[name]));
  }

  #each(valueOf: (name: Name) => number): Counts<Name> {
    const counts: Counts<Name> = {};
    for (const name of this.#names)
      counts[name] = this.always.includes(name) ? valueOf(name) : omitZero(valueOf(name));
    return counts;
  }
}
