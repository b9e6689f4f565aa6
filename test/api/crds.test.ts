import { readFileSync } from 'node:fs';
import test from 'ava';
import { generatedFiles } from '../../scripts/generated-files.js';
import { crds } from '../../src/api/crds.js';

test('the generated files are current; `npm run generate` writes them', async (t) => {
  for (const { path, text } of await generatedFiles()) t.is(readFileSync(path, 'utf8'), text);
});

test('every field has a description for kubectl explain', (t) => {
  const undescribed = (schema, path: string) => {
    const properties = Object.entries<{ description?: string }>((schema.items ?? schema).properties ?? {});
    return properties.flatMap(([name, field]) => [
      ...(field.description ? [] : [`${path}.${name}`]),
      ...undescribed(field, `${path}.${name}`),
    ]);
  };
  for (const crd of JSON.parse(JSON.stringify(crds()))) {
    // The API server describes these three itself.
    t.deepEqual(undescribed(crd.spec.versions[0].schema.openAPIV3Schema, ''), [
      '.apiVersion',
      '.kind',
      '.metadata',
    ]);
  }
});
