// Building blocks of the two resources' schemas. The CRDs and the TypeScript types both come from these.
import { z } from 'zod';
import { NODE_LABEL_PREFIX } from './labels.js';

export interface ValidationRule<T> {
  /** For the API server. */
  cel: string;
  /** The same rule in TypeScript, for objects read from a file. Absent if the rule needs the stored object. */
  check?: (value: T) => boolean;
  message: string;
}

const VALIDATIONS = 'x-kubernetes-validations';

export function withValidations<S extends z.ZodType>(schema: S, ...rules: ValidationRule<z.output<S>>[]): S {
  const refined = rules.reduce((it, { check, message }) => (check ? it.refine(check, message) : it), schema);
  const earlier = (schema.meta()?.[VALIDATIONS] ?? []) as unknown[];
  return refined.meta({
    [VALIDATIONS]: [...earlier, ...rules.map(({ cel, message }) => ({ rule: cel, message }))],
  });
}

export const IMMUTABLE_RULE = { cel: 'self == oldSelf', message: 'cannot be changed' };

/** Marks a list as merged by one field of its items, which must be unique. */
export function listMapKey(field: string): Record<string, unknown> {
  return { 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': [field] };
}

export const MAX_GROUP_NAME_LENGTH = 48;
const GROUP_NAME = /^[a-z0-9]+(-[a-z0-9]+)*$/;
export const GROUP_NAME_RULE = {
  cel: `self.metadata.name.size() <= ${MAX_GROUP_NAME_LENGTH} && self.metadata.name.matches('${GROUP_NAME.source}')`,
  message: `must be at most ${MAX_GROUP_NAME_LENGTH} lower-case letters, digits and single hyphens between them`,
};
export const groupNameSchema = z
  .string()
  .max(MAX_GROUP_NAME_LENGTH, { error: GROUP_NAME_RULE.message, abort: true })
  .regex(GROUP_NAME, GROUP_NAME_RULE.message);

export const dnsLabelSchema = z
  .string()
  .max(63)
  .regex(/^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/, 'must be a DNS label');

const LABEL_NAME = '[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?';
const LABEL_KEY = new RegExp(`^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?[/])?${LABEL_NAME}$`);
const labelKeySchema = z.string().max(317).regex(LABEL_KEY, 'must be a label key');
export const labelValueSchema = z
  .string()
  .max(63)
  .regex(new RegExp(`^(${LABEL_NAME})?$`), 'must be a label value');

const MAX_KEYS = 64;

/** Labels or annotations. */
export function stringMapSchema(
  value: z.ZodString,
  ...rules: ValidationRule<Record<string, string>>[]
): z.ZodRecord<z.ZodString, z.ZodString> {
  const map = z
    .record(z.string(), value)
    .refine((it) => Object.keys(it).length <= MAX_KEYS, `must have at most ${MAX_KEYS} keys`);
  const validKeys = {
    cel: `self.all(key, key.matches('${LABEL_KEY.source}'))`,
    check: (it: Record<string, string>) => Object.keys(it).every((key) => LABEL_KEY.test(key)),
    message: 'every key must be a label key, such as tier or example.com/site',
  };
  return withValidations(map, validKeys, ...rules).meta({ maxProperties: MAX_KEYS });
}

// A group that selected on the labels that it sets could add and remove them in an endless loop.
const OWN_LABEL_MESSAGE = `cannot select on ${NODE_LABEL_PREFIX} labels: use within`;

export const selectorKeySchema = withValidations(labelKeySchema, {
  cel: `!self.startsWith('${NODE_LABEL_PREFIX}')`,
  check: (key) => !key.startsWith(NODE_LABEL_PREFIX),
  message: OWN_LABEL_MESSAGE,
});

const requirement = withValidations(
  z.strictObject({
    key: selectorKeySchema.describe('The label to test.'),
    operator: z.enum(['In', 'NotIn', 'Exists', 'DoesNotExist']).describe('How to test it.'),
    values: z.array(labelValueSchema).max(10_000).optional().describe('The values for In and NotIn.'),
  }),
  {
    cel: "(self.operator in ['In', 'NotIn']) == (has(self.values) && self.values.size() > 0)",
    check: ({ operator, values = [] }) => operator.endsWith('In') === values.length > 0,
    message: 'In and NotIn need values; Exists and DoesNotExist take none',
  },
);

export const nodeSelectorSchema = z.strictObject({
  matchLabels: stringMapSchema(labelValueSchema, {
    cel: `self.all(key, !key.startsWith('${NODE_LABEL_PREFIX}'))`,
    check: (labels) => Object.keys(labels).every((key) => !key.startsWith(NODE_LABEL_PREFIX)),
    message: OWN_LABEL_MESSAGE,
  })
    .optional()
    .describe('Labels that a node must have.'),
  matchExpressions: z.array(requirement).max(64).optional().describe('Tests that a node must all pass.'),
});

export const tolerationSchema = withValidations(
  z.strictObject({
    key: z.string().max(317).optional().describe("The taint's key. Empty, with Exists, means every taint."),
    operator: z.enum(['Equal', 'Exists']).optional().describe('Equal, the default, also compares the value.'),
    value: labelValueSchema.optional().describe("The taint's value."),
    effect: z
      .enum(['', 'NoSchedule', 'PreferNoSchedule', 'NoExecute'])
      .optional()
      .describe("The taint's effect. Empty means all."),
    tolerationSeconds: z.int().optional().describe('How long a pod stays under NoExecute. Unset: for ever.'),
  }),
  {
    cel: `has(self.operator) && self.operator == 'Exists' ? !has(self.value) || self.value == '' : has(self.key) && self.key != ''`,
    check: ({ operator, key, value }) => (operator === 'Exists' ? !value : Boolean(key)),
    message: 'Exists takes no value, and Equal needs a key',
  },
  {
    cel: `!has(self.key) || self.key == '' || self.key.matches('${LABEL_KEY.source}')`,
    check: ({ key }) => !key || LABEL_KEY.test(key),
    message: 'key must be a taint key, such as example.com/edge',
  },
  {
    cel: "!has(self.tolerationSeconds) || has(self.effect) && self.effect == 'NoExecute'",
    check: ({ tolerationSeconds, effect }) => tolerationSeconds === undefined || effect === 'NoExecute',
    message: 'tolerationSeconds needs the effect NoExecute',
  },
);

export const statusConditionsSchema = z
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
  .meta(listMapKey('type'));

export function countField(description: string): z.ZodOptional<z.ZodInt> {
  return z.int().optional().describe(description);
}
