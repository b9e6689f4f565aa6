const MAX_NAMED = 5;

/** The first few of many, for a message. */
export function joinTruncated(items: readonly string[], separator = ', '): string {
  const rest = items.length > MAX_NAMED ? [`and ${items.length - MAX_NAMED} more`] : [];
  return [...items.slice(0, MAX_NAMED), ...rest].join(separator);
}
