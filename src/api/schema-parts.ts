// Building blocks of the two resources' schemas. The CRDs and the TypeScript types both come from these.
import { z } from 'zod';
import { nodeLabelOf } from './names.js';

export interface Rule<T> {
  /** For the API server. */
  cel: string;
  /** The same test, for objects read from a file. A rule that compares with the stored object has none. */
  holds?: (value: T) => boolean;
  message: string;
}

const VALIDATIONS = 'x-kubernetes-validations';

export function withRules<S extends z.ZodType>(schema: S, ...rules: Rule<z.output<S>>[]): S {
  const refined = rules.reduce((it, { holds, message }) => (holds ? it.refine(holds, message) : it), schema);
  const earlier = (schema.meta()?.[VALIDATIONS] ?? []) as unknown[];
  return refined.meta({
    [VALIDATIONS]: [...earlier, ...rules.map(({ cel, message }) => ({ rule: cel, message }))],
  });
}

export const IMMUTABLE = { cel: 'self == oldSelf', message: 'cannot be changed' };

/** A list that is merged, and kept unique, by one field of its items. */
export function keyedBy(field: string): Record<string, unknown> {
  return { 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': [field] };
}

export const MAX_GROUP_NAME_LENGTH = 48;
const GROUP_NAME = /^[a-z0-9]+(-[a-z0-9]+)*$/;
export const GROUP_NAME_RULE = {
  cel: `self.metadata.name.size() <= ${MAX_GROUP_NAME_LENGTH} && self.metadata.name.matches('${GROUP_NAME.source}')`,
  message: `must be at most ${MAX_GROUP_NAME_LENGTH} lower-case letters, digits and single hyphens between them`,
};
export const groupName = z
  .string()
  .max(MAX_GROUP_NAME_LENGTH, { error: GROUP_NAME_RULE.message, abort: true })
  .regex(GROUP_NAME, GROUP_NAME_RULE.message);

export const dnsLabel = z
  .string()
  .max(63)
  .regex(/^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/, 'must be a DNS label');

const WORD = '[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?';
const LABEL_KEY = new RegExp(`^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?[/])?${WORD}$`);
const labelKey = z.string().max(317).regex(LABEL_KEY, 'must be a label key');
export const labelValue = z
  .string()
  .max(63)
  .regex(new RegExp(`^(${WORD})?$`), 'must be a label value');

const MAX_KEYS = 64;

/** Labels or annotations. */
export function keyedStrings(
  value: z.ZodString,
  ...rules: Rule<Record<string, string>>[]
): z.ZodRecord<z.ZodString, z.ZodString> {
  const map = z
    .record(z.string(), value)
    .refine((it) => Object.keys(it).length <= MAX_KEYS, `must have at most ${MAX_KEYS} keys`);
  const validKeys = {
    cel: `self.all(key, key.matches('${LABEL_KEY.source}'))`,
    holds: (it: Record<string, string>) => Object.keys(it).every((key) => LABEL_KEY.test(key)),
    message: 'every key must be a label key, such as tier or example.com/site',
  };
  return withRules(map, validKeys, ...rules).meta({ maxProperties: MAX_KEYS });
}

// A group that selected on the labels it sets could add and remove them for ever.
const OWN_LABELS = nodeLabelOf('');
const NOT_OWN_LABELS = `cannot select on ${OWN_LABELS} labels: use within`;

export const selectableKey = withRules(labelKey, {
  cel: `!self.startsWith('${OWN_LABELS}')`,
  holds: (key) => !key.startsWith(OWN_LABELS),
  message: NOT_OWN_LABELS,
});

const requirement = withRules(
  z.strictObject({
    key: selectableKey.describe('The label to test.'),
    operator: z.enum(['In', 'NotIn', 'Exists', 'DoesNotExist']).describe('How to test it.'),
    values: z.array(labelValue).max(10_000).optional().describe('The values for In and NotIn.'),
  }),
  {
    cel: "(self.operator in ['In', 'NotIn']) == (has(self.values) && self.values.size() > 0)",
    holds: ({ operator, values = [] }) => operator.endsWith('In') === values.length > 0,
    message: 'In and NotIn need values; Exists and DoesNotExist take none',
  },
);

export const nodeSelector = z.strictObject({
  matchLabels: keyedStrings(labelValue, {
    cel: `self.all(key, !key.startsWith('${OWN_LABELS}'))`,
    holds: (labels) => Object.keys(labels).every((key) => !key.startsWith(OWN_LABELS)),
    message: NOT_OWN_LABELS,
  })
    .optional()
    .describe('Labels that a node must have.'),
  matchExpressions: z.array(requirement).max(64).optional().describe('Tests that a node must all pass.'),
});

export const toleration = withRules(
  z.strictObject({
    key: z.string().max(317).optional().describe("The taint's key. Empty, with Exists, means every taint."),
    operator: z.enum(['Equal', 'Exists']).optional().describe('Equal, the default, also compares the value.'),
    value: labelValue.optional().describe("The taint's value."),
    effect: z
      .enum(['', 'NoSchedule', 'PreferNoSchedule', 'NoExecute'])
      .optional()
      .describe("The taint's effect. Empty means all."),
    tolerationSeconds: z.int().optional().describe('How long a pod stays under NoExecute. Unset: for ever.'),
  }),
  {
    cel: `has(self.operator) && self.operator == 'Exists' ? !has(self.value) || self.value == '' : has(self.key) && self.key != ''`,
    holds: ({ operator, key, value }) => (operator === 'Exists' ? !value : Boolean(key)),
    message: 'Exists takes no value, and Equal needs a key',
  },
  {
    cel: `!has(self.key) || self.key == '' || self.key.matches('${LABEL_KEY.source}')`,
    holds: ({ key }) => !key || LABEL_KEY.test(key),
    message: 'key must be a taint key, such as example.com/edge',
  },
  {
    cel: "!has(self.tolerationSeconds) || has(self.effect) && self.effect == 'NoExecute'",
    holds: ({ tolerationSeconds, effect }) => tolerationSeconds === undefined || effect === 'NoExecute',
    message: 'tolerationSeconds needs the effect NoExecute',
  },
);

export const conditions = z
  .array(
    z.object({
      type: z.string().describe('What the condition is about.'),
      status: z.string().describe('True, False or Unknown.'),
      reason: z.string().describe('The cause in one word, for programs.'),
      message: z.string().describe('The cause, for people.'),
      lastTransitionTime: z.string().meta({ format: 'date-time', description: 'When status last changed.' }),
      observedGeneration: z.int().optional().describe('The generation that was judged.'),
    }),
  )
  .meta(keyedBy('type'));

export function count(description: string): z.ZodOptional<z.ZodInt> {
  return z.int().optional().describe(description);
}
