// Limits the length of messages, because a status is stored on every change and is read by people.

const MAX_MESSAGE_LENGTH = 1024;
// Long enough for the gateway's error that names two overrides, their groups and the field.
const MAX_ENTRY_LENGTH = 800;
const SUFFIX_LENGTH = '; and 1000000 more'.length;

export function truncate(text: string, length = MAX_ENTRY_LENGTH): string {
  if (text.length <= length) return text;
  // The API server would store half of a surrogate pair as another character, which looks like a change.
  return `${text.slice(0, length - 3).replace(/[\ud800-\udbff]$/, '')}...`;
}

/** `prefix`, then as many entries as fit, then a count of the rest. */
export function joinWithinLimit<T>(
  prefix: string,
  entries: T[],
  describe: (entry: T) => string,
  length = MAX_MESSAGE_LENGTH,
): string {
  let text = prefix;
  for (const [index, entry] of entries.entries()) {
    const longer = `${text}; ${truncate(describe(entry))}`;
    if (longer.length > length - SUFFIX_LENGTH) return `${text}; and ${entries.length - index} more`;
    text = longer;
  }
  return text;
}

/** Compares code units, so the order is the same in every locale. */
export function compareStrings(a: string, b: string): number {
  return a < b ? -1 : Number(a > b);
}
