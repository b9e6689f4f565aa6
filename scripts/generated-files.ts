// The files in webhook-config/ that follow from the source.
import { format, resolveConfig } from 'prettier';
import { stringify } from 'yaml';
import { crds } from '../src/api/crds.js';
import { packagePath } from '../src/util/package.js';

async function yamlFile(name: string, head: string, objects: object[]) {
  const path = packagePath(`webhook-config/${name}`);
  const documents = objects.map((it) =>
    stringify(it, { version: '1.1', aliasDuplicateObjects: false, lineWidth: 0 }),
  );
  return {
    path,
    text: await format(head + documents.join('---\n'), { ...(await resolveConfig(path)), parser: 'yaml' }),
  };
}

export function generatedFiles() {
  return Promise.all([
    yamlFile('crds.yaml', '# Generated from src/api/crds.ts by: npm run generate\n', crds()),
  ]);
}
