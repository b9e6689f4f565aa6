// The schema of a group's `spec.overrides`.
import { z } from 'zod';
import { dnsLabelSchema, listMapKey, stringMapSchema, withValidations } from './common-schemas.js';

const MAX_EDITS = 64;

function edits<T extends z.ZodType>(edit: T, description: string): z.ZodOptional<z.ZodArray<T>> {
  return z.array(edit).max(MAX_EDITS).optional().describe(description);
}

function pointer(description: string): z.ZodString {
  return z
    .string()
    .max(1024)
    .regex(/^[/]/, 'must be a JSON pointer, such as /spec/replicas')
    .describe(description);
}

const operator = z.enum(['add', 'remove', 'replace']).describe('What to do.');
const value = z
  .unknown()
  .optional()
  .meta({ 'x-kubernetes-preserve-unknown-fields': true, description: 'Any JSON. Not for remove.' });

const imageEdit = withValidations(
  z.strictObject({
    predicate: z
      .strictObject({ path: pointer('The path of one image field.') })
      .optional()
      .describe('Which image. Unset: that of every container, init containers excepted.'),
    component: z.enum(['Registry', 'Repository', 'Tag']).describe('Which part of the image.'),
    operator,
    value: z.string().max(512).optional().describe('The new part, or for add the text to append.'),
  }),
  {
    cel: "self.operator == 'remove' || has(self.value) && self.value != ''",
    check: (edit) => edit.operator === 'remove' || Boolean(edit.value),
    message: 'add and replace need a value',
  },
);

const argumentsEdit = z.strictObject({
  containerName: dnsLabelSchema.describe('Which container.'),
  operator: z.enum(['add', 'remove']).describe('Append the words, or take them out.'),
  value: z.array(z.string()).max(256).optional().describe('The words.'),
});

const keysEdit = z.strictObject({
  operator,
  value: stringMapSchema(z.string()).describe('The keys, and their new values.'),
});

const embeddedEdit = z.strictObject({ subPath: pointer('The path inside the document.'), operator, value });

const documentEdit = withValidations(
  z.strictObject({
    fieldPath: pointer('The path of a string that holds a document.'),
    json: edits(embeddedEdit, 'Edits, if the document is JSON.'),
    yaml: edits(embeddedEdit, 'Edits, if the document is YAML.'),
  }),
  {
    cel: '(has(self.json) && self.json.size() > 0) != (has(self.yaml) && self.yaml.size() > 0)',
    check: ({ json = [], yaml = [] }) => json.length > 0 !== yaml.length > 0,
    message: 'needs either json or yaml',
  },
);

const overriders = z.strictObject({
  imageOverrider: edits(imageEdit, "Edits of containers' images."),
  commandOverrider: edits(argumentsEdit, "Edits of a container's command."),
  argsOverrider: edits(argumentsEdit, "Edits of a container's args."),
  labelsOverrider: edits(keysEdit, "Edits of the object's own labels."),
  annotationsOverrider: edits(keysEdit, "Edits of the object's own annotations."),
  fieldOverrider: edits(documentEdit, 'Edits inside JSON or YAML that a string field holds.'),
  plaintext: edits(
    z.strictObject({ path: pointer('The path of the field.'), operator, value }),
    'JSON Patch operations.',
  ),
});

export const typeMetaSchema = z.strictObject({
  apiVersion: z
    .string()
    .max(317)
    .regex(/^([a-z0-9.-]+[/])?[a-z0-9-]+$/, 'must be an API version, such as apps/v1')
    .describe('Such as apps/v1.'),
  kind: z
    .string()
    .max(63)
    .regex(/^[A-Z][A-Za-z0-9-]*$/, 'must be a kind, such as Deployment')
    .describe('Such as Deployment.'),
});

const override = z.strictObject({
  name: dnsLabelSchema.describe('Unique in its group.'),
  priority: z.int32().default(0).describe('Where two overrides set one field, the higher wins.'),
  hard: z.boolean().default(false).describe('Also binds every other group whose nodes are all in this one.'),
  kinds: z
    .array(typeMetaSchema)
    .max(64)
    .optional()
    .describe('What it applies to. Empty means the workload kinds.'),
  overriders: overriders.describe("Karmada's overriders. {{group}} in a value stands for the group's name."),
});

export const overridesSchema = z
  .array(override)
  .max(64)
  .refine((list) => new Set(list.map(({ name }) => name)).size === list.length, 'names must be unique')
  .meta(listMapKey('name'));

export type TypeMeta = z.input<typeof typeMetaSchema>;
export type Override = z.input<typeof override>;
export type Overriders = z.input<typeof overriders>;
