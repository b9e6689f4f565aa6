import type { Api } from '../harness/api.js';
import { ignoreNotFound } from '../../src/kube/client.js';

export const GROUPS = '/apis/edgegroups.dev/v1alpha1/nodegroups';
export const SETS = '/apis/edgegroups.dev/v1alpha1/nodegroupsets';
export const CLUSTERS = '/apis/cluster.karmada.io/v1alpha1/clusters';
export const POLICIES = '/apis/policy.karmada.io/v1alpha1/clusteroverridepolicies';
export const SECRETS = '/api/v1/namespaces/karmada-cluster/secrets';
export const SERVICES = '/api/v1/namespaces/karmada-system/services';

export const find = (api: Api, path: string) => ignoreNotFound(api.read(path));
export const items = async (api: Api, path: string, labelSelector = '') =>
  (await api.read(`${path}?labelSelector=${encodeURIComponent(labelSelector)}`)).items;
export const names = async (api: Api, path: string, labelSelector = '') =>
  (await items(api, path, labelSelector)).map((it) => it.metadata.name).sort();
export const condition = (object, type: string) => object.status?.conditions?.find((it) => it.type === type);
export const reasonOf = async (api: Api, path: string, type = 'Ready') =>
  condition(await api.read(path), type)?.reason;
export const labelledNodes = (host: Api, group: string) =>
  names(host, '/api/v1/nodes', `group.edgegroups.dev/${group}=true`);

export const create = (api: Api, path: string, body: object) =>
  api.client.text({ method: 'POST', path, body });
export const remove = (api: Api, path: string, body = {}) =>
  api.client.text({ method: 'DELETE', path, body });
export const patch = (api: Api, path: string, body: object) =>
  api.client.text({
    method: 'PATCH',
    path,
    body,
    headers: { 'content-type': 'application/merge-patch+json' },
  });
export const labelNode = (host: Api, node: string, labels: object) =>
  patch(host, `/api/v1/nodes/${node}`, { metadata: { labels } });

export const imageOverride = (name: string, component: string, value: string, more = {}) => ({
  name,
  overriders: { imageOverrider: [{ component, operator: 'replace', value }] },
  ...more,
});

export const nodeGroupSet = (name: string, spec = {}) => ({
  apiVersion: 'edgegroups.dev/v1alpha1',
  kind: 'NodeGroupSet',
  metadata: { name },
  spec: { cluster: 'edge', byLabel: name, ...spec },
});
