import { z } from 'zod';

/** Drops null fields, such as YAML's `nodeNames:`, as an API server does. An overrider's `value` keeps its nulls. */
function withoutNulls(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutNulls);
  if (typeof value !== 'object' || value === null) return value;
  // zod would skip this key, and a selector would then match more nodes.
  if (Object.hasOwn(value, '__proto__')) throw new Error('"__proto__" is neither a field nor a label key');
  return Object.fromEntries(
    Object.entries(value)
      .filter(([, it]) => it !== null)
      .map(([key, it]) => [key, key === 'value' ? it : withoutNulls(it)]),
  );
}

const named = z.object({ metadata: z.object({ name: z.string() }) });

/** Validates an object as the API server would, and fills in defaults. The error is one line that names the field. */
export function parseCustomResource<T>(kind: string, schema: z.ZodType<T>, object: unknown): T {
  const name = named.safeParse(object).data?.metadata.name;
  const subject = name === undefined ? kind : `${kind} ${JSON.stringify(name.slice(0, 80))}`;
  try {
    return schema.parse(withoutNulls(object), {
      error: ({ input }) => (input === undefined ? 'is required' : undefined),
    });
  } catch (cause) {
    const issue = cause instanceof z.ZodError ? cause.issues[0] : undefined;
    const parts = [subject, issue && z.core.toDotPath(issue.path), (issue ?? (cause as Error)).message];
    throw new Error(parts.filter(Boolean).join(': ').replace(/\s+/g, ' '), { cause });
  }
}
