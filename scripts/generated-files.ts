// The files in webhook-config/ that are generated from the source.
import _ from 'lodash';
import { format, resolveConfig } from 'prettier';
import { stringifyYaml } from '../src/util/yaml.js';
import { crds } from '../src/api/crds.js';
import { KIND_HOOKS } from '../src/interpreter/interpret.js';
import { packagePath } from '../src/util/package.js';

const INTERPRETER_HEADER = `# Generated from src/kube/kinds.ts and src/interpreter/kinds by: npm run generate
#
# Sends Karmada's interpreter calls for these kinds to edgegroups, for every member cluster.
# \`edgegroups serve\` applies this with its own address and CA in clientConfig.
#
# Karmada has no fallback for a registered pair of kind and operation, so list only those that
# src/interpreter implements. Never add "*" or InterpretComponent: with the feature gate
# MultiplePodTemplatesScheduling, either scales Deployments to zero.
`;

/** One rule for the kinds that share an API version and implement the same operations. */
function hookRules() {
  const kinds = KIND_HOOKS.map(({ apiVersion, kind, hooks }) => ({
    apiVersion,
    kind,
    operations: Object.keys(hooks),
  }));
  return Object.values(_.groupBy(kinds, (it) => [it.apiVersion, ...it.operations].join())).map((alike) => {
    const [{ apiVersion, operations }] = alike;
    const [version, group = ''] = apiVersion.split('/').reverse();
    return { apiGroups: [group], apiVersions: [version], kinds: alike.map(({ kind }) => kind), operations };
  });
}

function hookConfiguration() {
  return {
    apiVersion: 'config.karmada.io/v1alpha1',
    kind: 'ResourceInterpreterWebhookConfiguration',
    metadata: { name: 'edgegroups' },
    webhooks: [
      {
        name: 'interpreter.edgegroups.dev',
        clientConfig: { url: 'https://edgegroups.karmada-system.svc:8443/interpret' },
        interpreterContextVersions: ['v1alpha1'],
        timeoutSeconds: 10,
        rules: hookRules(),
      },
    ],
  };
}

async function yamlFile(name: string, header: string, objects: object[]) {
  const path = packagePath(`webhook-config/${name}`);
  const documents = objects.map((it) => stringifyYaml(it));
  return {
    path,
    text: await format(header + documents.join('---\n'), { ...(await resolveConfig(path)), parser: 'yaml' }),
  };
}

export function generatedFiles() {
  return Promise.all([
    yamlFile('crds.yaml', '# Generated from src/api/crds.ts by: npm run generate\n', crds()),
    yamlFile('interpreter.yaml', INTERPRETER_HEADER, [hookConfiguration()]),
  ]);
}
