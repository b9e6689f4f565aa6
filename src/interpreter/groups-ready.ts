// The GroupsReady condition: how many groups are ready, and what is wrong in the others.
import { verdict, type Verdict } from './conditions.js';
import type { Group, Item } from './protocol.js';
import { compareText, listWithin } from './text.js';

/** What can be wrong in a group, worst first. */
const REASONS = [
  'GroupRefused',
  'GroupFailed',
  'GroupNotReady',
  'GroupNotReporting',
  'GroupUpdating',
] as const;

export interface Trouble {
  group: string;
  reason: (typeof REASONS)[number];
  /** How much of the group's part works, from 0 to 1. */
  share: number;
  detail: string;
}

const KARMADA_PREAMBLE = /^Failed to apply all manifests \(\d+\/\d+\): /;

export function trouble(item: Item, reason: Trouble['reason'], detail: string, share = 0): Trouble {
  return { group: item.clusterName, reason, share, detail };
}

/** The trouble of a group that has sent no status. */
export function silence(item: Item): Trouble {
  if (item.applied) return trouble(item, 'GroupNotReporting', 'no status yet');
  if (!item.appliedMessage) return trouble(item, 'GroupNotReporting', 'not applied yet');
  return trouble(item, 'GroupRefused', `not applied: ${item.appliedMessage.replace(KARMADA_PREAMBLE, '')}`);
}

function worstFirst(a: Trouble, b: Trouble): number {
  return (
    REASONS.indexOf(a.reason) - REASONS.indexOf(b.reason) ||
    a.share - b.share ||
    compareText(a.group, b.group)
  );
}

/** The groups' troubles, worst first. `inspect` judges a group that has reported. */
export function troublesOf<Report>(
  groups: Group<Report>[],
  inspect: (report: Report, item: Item) => Trouble | undefined,
): Trouble[] {
  const troubles: Trouble[] = [];
  for (const { item, report } of groups) {
    const found = report ? inspect(report, item) : silence(item);
    if (found) troubles.push(found);
  }
  return troubles.sort(worstFirst);
}

export function listTroubles(opening: string, troubles: Trouble[]): string {
  return listWithin(opening, troubles, ({ group, detail }) => `${group}: ${detail}`);
}

/** Something that is wrong although no group is to blame. */
export interface Shortfall {
  reason: string;
  message: string;
}

export const NO_GROUPS: Shortfall = { reason: 'NoGroups', message: 'not scheduled to any group' };

export function groupsReady(groups: number, troubles: Trouble[], shortfall?: Shortfall): Verdict {
  const tally = `${groups - troubles.length} of ${groups} ready`;
  const reason = troubles[0]?.reason ?? shortfall?.reason;
  const message = listTroubles(shortfall ? `${tally}; ${shortfall.message}` : tally, troubles);
  return verdict('GroupsReady', reason === undefined, reason ?? 'AllGroupsReady', message);
}
