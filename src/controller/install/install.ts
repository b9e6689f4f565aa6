// Applies the manifests of webhook-config/ to Karmada: the CRDs, the service account and the interpreter hooks.
import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { parseYamlDocuments } from '../../util/yaml.js';
import { GROUP_LABEL, HOST_LABEL } from '../../api/labels.js';
import { shortHash } from '../../api/names.js';
import type { Client } from '../../kube/client.js';
import {
  CLUSTER_ROLE_BINDINGS,
  CLUSTER_ROLES,
  NAMESPACES,
  resource,
  ROLE_BINDINGS,
  ROLES,
  type Resource,
} from '../../kube/resources.js';
import { labelOf } from '../../kube/selectors.js';
import type { Cluster, KubeObject } from '../../kube/types.js';
import { packagePath } from '../../util/package.js';

export interface HookConfiguration extends KubeObject {
  webhooks: {
    name: string;
    clientConfig: { url?: string; caBundle?: string };
    rules?: Record<'operations' | 'apiGroups' | 'apiVersions' | 'kinds', string[]>[];
  }[];
}

export const CRDS = resource(
  'apiextensions.k8s.io/v1',
  'CustomResourceDefinition',
  'customresourcedefinitions',
);
export const HOOK_CONFIGURATIONS = resource<HookConfiguration>(
  'config.karmada.io/v1alpha1',
  'ResourceInterpreterWebhookConfiguration',
  'resourceinterpreterwebhookconfigurations',
);

const AGENT_OPERATIONS = ['Retain', 'InterpretStatus', 'InterpretHealth'];

/**
 * The Pull members whose agents cannot call a hook at this host name, and so could neither update a workload nor
 * report its status. A host of groups is not among them: it runs its own installation under the same name.
 */
export function membersThatCannotReachHooks(hookHost: string, clusters: Iterable<Cluster>): string[] {
  if (!/\.svc(\.|$)/.test(hookHost)) return [];
  const all = [...clusters];
  const hosts = new Set(all.map(({ metadata }) => labelOf(metadata.labels, HOST_LABEL)));
  return all
    .filter(({ metadata, spec }) => spec.syncMode === 'Pull' && !labelOf(metadata.labels, GROUP_LABEL))
    .map(({ metadata }) => metadata.name)
    .filter((name) => !hosts.has(name));
}

export function isOurHookConfiguration({ webhooks }: HookConfiguration): boolean {
  return webhooks.some(({ name }) => name.endsWith('.edgegroups.dev'));
}

/** The name of an installation's Lease and hook configuration. Each shard has its own name and leader. */
export function installationName({ hosts, localHost }: { hosts?: string; localHost?: string }): string {
  if (localHost !== undefined) return `edgegroups-in-${localHost}`;
  return hosts ? `edgegroups-${shortHash(hosts)}` : 'edgegroups';
}

/** The objects of one kind in webhook-config/. */
export async function readShippedManifests<T extends KubeObject>(kind: string): Promise<T[]> {
  const dir = packagePath('webhook-config');
  const files = (await readdir(dir)).filter((name) => name.endsWith('.yaml'));
  const texts = await Promise.all(files.map((name) => readFile(join(dir, name), 'utf8')));
  const objects = texts.flatMap((text) => parseYamlDocuments(text) as T[]);
  return objects.filter((object) => object.kind === kind);
}

export const SERVICE_ACCOUNTS = resource('v1', 'ServiceAccount', 'serviceaccounts');
const ACCESS_RESOURCES: Resource[] = [
  NAMESPACES,
  SERVICE_ACCOUNTS,
  CLUSTER_ROLES,
  CLUSTER_ROLE_BINDINGS,
  ROLES,
  ROLE_BINDINGS,
];

/** Applies the service account `edgegroups` and its RBAC rules, with `namespace` in place of karmada-system. */
export async function applyRbac(karmada: Client, namespace: string): Promise<void> {
  const relocate = <T extends { namespace?: string }>(it: T): T =>
    it.namespace === 'karmada-system' ? { ...it, namespace } : it;
  for (const resource of ACCESS_RESOURCES) {
    for (const object of await readShippedManifests<KubeObject & { subjects?: { namespace?: string }[] }>(
      resource.kind,
    )) {
      const relocated = {
        ...object,
        metadata: relocate(object.metadata),
        subjects: object.subjects?.map(relocate),
      };
      await karmada.apply(resource, relocated);
    }
  }
}

export async function applyCrds(karmada: Client): Promise<void> {
  for (const crd of await readShippedManifests(CRDS.kind)) await karmada.apply(CRDS, crd);
}

export interface HookRegistration {
  name: string;
  url: string;
  ca: string;
  /** If true, the operations that a Pull member's agent performs stay with Karmada's built-in interpreters. */
  controlPlaneOnly: boolean;
}

export async function registerHooks(
  karmada: Client,
  { name, url, ca, controlPlaneOnly }: HookRegistration,
): Promise<void> {
  const clientConfig = { url, caBundle: Buffer.from(ca).toString('base64') };
  const isWanted = (operation: string): boolean => !controlPlaneOnly || !AGENT_OPERATIONS.includes(operation);
  for (const { metadata, webhooks } of await readShippedManifests<HookConfiguration>(
    HOOK_CONFIGURATIONS.kind,
  )) {
    await karmada.apply(HOOK_CONFIGURATIONS, {
      metadata: { ...metadata, name },
      webhooks: webhooks.map(({ rules = [], ...webhook }) => ({
        ...webhook,
        clientConfig,
        rules: rules
          .map((rule) => ({ ...rule, operations: rule.operations.filter(isWanted) }))
          .filter(({ operations }) => operations.length > 0),
      })),
    });
  }
  // Changing --hosts changes the name, so remove the registration under the old name.
  for (const other of await karmada.list(HOOK_CONFIGURATIONS)) {
    const isOurs = isOurHookConfiguration(other) && other.webhooks.every((it) => it.clientConfig.url === url);
    if (isOurs && other.metadata.name !== name) await karmada.remove(HOOK_CONFIGURATIONS, other.metadata);
  }
}
