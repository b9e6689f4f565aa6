// For `npm test`: a real kube-apiserver that stores Karmada's kinds but runs none of Karmada's
// programs. It shows what this service writes. What Karmada makes of that, only test/karmada shows.
import type { Api } from './api.js';
import { ControlPlane } from './control-plane.js';
import type { Sandbox } from './sandbox.js';

const KINDS = [
  ['cluster.karmada.io/v1alpha1', 'Cluster', 'clusters', 'Cluster'],
  ['config.karmada.io/v1alpha1', 'ResourceInterpreterWebhookConfiguration', undefined, 'Cluster'],
  ['config.karmada.io/v1alpha1', 'ResourceInterpreterCustomization', undefined, 'Cluster'],
  ['policy.karmada.io/v1alpha1', 'ClusterOverridePolicy', 'clusteroverridepolicies', 'Cluster'],
  ['work.karmada.io/v1alpha1', 'Work', undefined, 'Namespaced'],
  ['work.karmada.io/v1alpha2', 'ResourceBinding', undefined, 'Namespaced'],
  ['work.karmada.io/v1alpha2', 'ClusterResourceBinding', undefined, 'Cluster'],
];

/** A CRD that stores anything. */
export function openCrd(
  apiVersion: string,
  kind: string,
  plural = `${kind.toLowerCase()}s`,
  scope = 'Namespaced',
) {
  const [group, name] = apiVersion.split('/');
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  const versions = [{ name, served: true, storage: true, schema, subresources: { status: {} } }];
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.${group}` },
    spec: { group, scope, names: { kind, plural }, versions },
  };
}

export async function startBareKarmada(sandbox: Sandbox) {
  const api = await ControlPlane.start(sandbox, 'karmada');
  await api.apply(
    ...['karmada-system', 'karmada-cluster'].map((name) => ({
      apiVersion: 'v1',
      kind: 'Namespace',
      metadata: { name },
    })),
    ...KINDS.map(([apiVersion, kind, plural, scope]) => openCrd(apiVersion, kind, plural, scope)),
  );
  await api.kubectl('wait', '--for=condition=Established', 'crd', '--all');
  return api;
}

/** Writes the Cluster and Secrets that `karmadactl join` would. */
export async function registerHost(karmada: Api, name: string, url: string, token: string) {
  const namespace = 'karmada-cluster';
  const secret = (secretName: string) => ({
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { namespace, name: secretName },
    stringData: { token, caBundle: karmada.sandbox.ca.cert },
  });
  await karmada.apply(secret(name), secret(`${name}-impersonator`), {
    apiVersion: 'cluster.karmada.io/v1alpha1',
    kind: 'Cluster',
    metadata: { name },
    spec: {
      id: `id-of-${name}`,
      syncMode: 'Push',
      apiEndpoint: url,
      secretRef: { namespace, name },
      impersonatorSecretRef: { namespace, name: `${name}-impersonator` },
    },
  });
}
