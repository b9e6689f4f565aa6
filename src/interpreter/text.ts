// Bounded messages. A status is stored with every change, and read by people.

const MAX_MESSAGE_LENGTH = 1024;
// Room for the gateway's refusal that names two overrides, their groups and the field.
const MAX_ENTRY_LENGTH = 800;
const ROOM_FOR_REST = '; and 1000000 more'.length;

export function shorten(text: string, length = MAX_ENTRY_LENGTH): string {
  if (text.length <= length) return text;
  // The API server would store half a surrogate pair as another character, which reads as a change.
  return `${text.slice(0, length - 3).replace(/[\ud800-\udbff]$/, '')}...`;
}

/** `opening`, then as many entries as fit, then a count of the rest. */
export function listWithin<T>(
  opening: string,
  entries: T[],
  describe: (entry: T) => string,
  length = MAX_MESSAGE_LENGTH,
): string {
  let text = opening;
  for (const [index, entry] of entries.entries()) {
    const longer = `${text}; ${shorten(describe(entry))}`;
    if (longer.length > length - ROOM_FOR_REST) return `${text}; and ${entries.length - index} more`;
    text = longer;
  }
  return text;
}

/** Orders by code unit, so the same in every locale. */
export function compareText(a: string, b: string): number {
  return a < b ? -1 : Number(a > b);
}
