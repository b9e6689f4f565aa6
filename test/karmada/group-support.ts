import { packagePath } from '../../src/util/package.js';
import { condition, items } from '../controller/support.js';
import type { Api } from '../harness/api.js';
import { eventually } from '../harness/eventually.js';
import type { Lab } from '../harness/lab.js';
import { edgegroups } from '../harness/service.js';

export const applyExample = (lab: Lab, name: string) =>
  eventually(`examples/${name}.yaml`, () =>
    lab.karmada.kubectl('apply', '-f', packagePath(`examples/${name}.yaml`)),
  );

export const deploymentPath = (namespace: string, name: string) =>
  `/apis/apps/v1/namespaces/${namespace}/deployments/${name}`;

/** Such as `beijing-1 <uid>`, for each pod that runs. */
export async function runningPods(host: Api, namespace: string, labelSelector = '') {
  const pods = await items(host, `/api/v1/namespaces/${namespace}/pods`, labelSelector);
  return pods
    .filter((it) => it.status.phase === 'Running' && !it.metadata.deletionTimestamp)
    .map((it) => `${it.spec.nodeName} ${it.metadata.uid}`)
    .sort();
}

export const untilPods = (host: Api, namespace: string, count: number, labelSelector = '') =>
  eventually(`${count} pods in ${namespace}`, async () => {
    const pods = await runningPods(host, namespace, labelSelector);
    return pods.length === count && pods;
  });

/** What `kubectl get deployment` shows on Karmada, with the count of all pods: `8/8 of 8`. */
export async function readyCount(lab: Lab, namespace: string, name: string) {
  const { spec, status } = await lab.karmada.read(deploymentPath(namespace, name));
  return `${status.readyReplicas ?? 0}/${spec.replicas} of ${status.replicas ?? 0}`;
}

/** Waits until Karmada has applied all it has for a group, and that includes the named kinds. */
export const untilApplied = (lab: Lab, group: string, ...kinds: string[]) =>
  eventually(`the Works of ${group}`, async () => {
    const works = await items(
      lab.karmada,
      `/apis/work.karmada.io/v1alpha1/namespaces/karmada-es-${group}/works`,
    );
    const sent = works.map((it) => it.spec.workload.manifests[0].kind);
    return (
      kinds.every((it) => sent.includes(it)) &&
      works.every((it) => condition(it, 'Applied')?.status === 'True')
    );
  });

export async function describeGroup(lab: Lab, ...args: string[]) {
  const { code, stdout, stderr } = await edgegroups([
    'describe',
    ...args,
    '--kubeconfig',
    lab.karmada.kubeconfig,
  ]);
  if (code !== 0) throw new Error(stderr);
  return stdout;
}
