// A new row in the table of kinds needs matching rules in webhook-config/rbac.yaml.
import { readFileSync } from 'node:fs';
import test from 'ava';
import { parseYamlDocuments } from '../../src/util/yaml.js';
import { HOOKED_KINDS, WORKLOAD_KINDS } from '../../src/kube/kinds.js';
import type { Resource } from '../../src/kube/resources.js';
import { packagePath } from '../../src/util/package.js';

const { rules } = parseYamlDocuments(readFileSync(packagePath('webhook-config/rbac.yaml'), 'utf8')).find(
  ({ kind }) => kind === 'ClusterRole',
);

function isAllowed(verb: string, { apiVersion, plural }: Resource, subresource?: string) {
  const [, group = ''] = apiVersion.split('/').reverse();
  const resource = subresource ? `${plural}/${subresource}` : plural;
  return rules.some(
    ({ apiGroups, resources, verbs, resourceNames }) =>
      !resourceNames && apiGroups.includes(group) && resources.includes(resource) && verbs.includes(verb),
  );
}

for (const { resource } of WORKLOAD_KINDS) {
  test(`the service may get ${resource.plural}, to read their pod templates`, (t) => {
    t.true(isAllowed('get', resource));
  });
}

for (const { resource } of HOOKED_KINDS) {
  test(`the service may list ${resource.plural} and patch their status, to retry them`, (t) => {
    t.true(isAllowed('list', resource));
    t.true(isAllowed('patch', resource, 'status'));
  });
}
