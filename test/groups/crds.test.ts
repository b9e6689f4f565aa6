import { readFileSync, writeFileSync } from 'node:fs';
import test from 'ava';
import { format, resolveConfig } from 'prettier';
import { stringify } from 'yaml';
import { crds } from '../../src/groups/crds.js';
import { packagePath } from '../../src/kube/package.js';

const FILE = packagePath('webhook-config/crds.yaml');
const HEAD = '# Generated from src/groups/crds.ts by: UPDATE_CRDS=1 npx ava test/groups/crds.test.ts\n';

test('webhook-config/crds.yaml is current', async (t) => {
  const options = { version: '1.1', aliasDuplicateObjects: false, lineWidth: 0 } as const;
  const documents = crds().map((crd) => stringify(crd, options));
  const text = await format(HEAD + documents.join('---\n'), {
    ...(await resolveConfig(FILE)),
    parser: 'yaml',
  });
  if (process.env.UPDATE_CRDS) writeFileSync(FILE, text);
  t.is(readFileSync(FILE, 'utf8'), text);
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
