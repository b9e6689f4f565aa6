const MAX_ITEMS = 5;

/** Joins the first few items and counts the rest, for a message. */
export function joinTruncated(items: readonly string[], separator = ', '): string {
  const rest = items.length > MAX_ITEMS ? [`and ${items.length - MAX_ITEMS} more`] : [];
  return [...items.slice(0, MAX_ITEMS), ...rest].join(separator);
}
