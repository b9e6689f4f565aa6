// The host of the basic example, and ways to see what reached it.
import type { Api } from '../harness/api.js';
import { eventually } from '../harness/eventually.js';
import type { Lab } from '../harness/lab.js';
import { addNode } from '../harness/nodes.js';

/** The last change has had all its effects by then. The slowest is a Cluster's summary, which Karmada refreshes every 10 s. */
export const SETTLING_MS = 15_000;
/** Longer than the 32 s after which Karmada cuts and resumes its watches. */
export const AT_REST_MS = 35_000;

export const SITES = { beijing: 3, hangzhou: 1 };

/** Nodes named `<site>-<n>`, of 4 CPUs and 2Gi. */
export async function addSites(lab: Lab, sites: Record<string, number> = SITES, options = {}) {
  for (const [location, count] of Object.entries(sites)) {
    for (let n = 1; n <= count; n++) await addNode(lab.host, `${location}-${n}`, { location }, options);
  }
}

/** Waits until karmada-scheduler knows the groups' nodes and has dialled their estimator. */
export async function untilSchedulable(lab: Lab, groups: string[]) {
  await lab.untilClustersReady(...groups);
  await lab.programs.untilEstimatorsDialled(groups);
  for (const name of groups) {
    await eventually(`the capacity of ${name}`, async () => {
      const { status } = await lab.karmada.read(`/apis/cluster.karmada.io/v1alpha1/clusters/${name}`);
      return status.resourceSummary.allocatable.cpu;
    });
  }
}

export async function podsOn(host: Api, app?: string) {
  const { items } = await host.read(`/api/v1/pods${app ? `?labelSelector=app=${app}` : ''}`);
  return items.filter((pod) => !pod.metadata.deletionTimestamp);
}

export const groupOf = (object) => object.metadata.namespace.split('--')[0];

/** How many of an app's pods run in each group. One that runs on another site's node counts as "strayed". */
export async function runningBySite(host: Api, app?: string) {
  const counts = {};
  for (const pod of await podsOn(host, app)) {
    if (pod.status.phase !== 'Running') continue;
    const site = pod.spec.nodeName.startsWith(`${groupOf(pod)}-`) ? groupOf(pod) : 'strayed';
    counts[site] = (counts[site] ?? 0) + 1;
  }
  return counts;
}

export async function podUids(host: Api, app?: string) {
  return (await podsOn(host, app)).map((pod) => pod.metadata.uid).sort();
}

const WRITES =
  /^apiserver_request_total\{.*[,{]resource="(\w+)".*verb="(?:POST|PUT|PATCH|APPLY|DELETE)".* (\d+)$/gm;

/** Writes that an API server has taken, by resource. Leases and reviews are not state. */
export async function writesTo(api: Api) {
  const counts: Record<string, number> = {};
  const metrics = await api.client.text({ path: '/metrics', headers: { accept: 'text/plain' } });
  for (const [, resource, count] of metrics.matchAll(WRITES)) {
    if (!/^leases$|reviews$/.test(resource)) counts[resource] = (counts[resource] ?? 0) + Number(count);
  }
  return counts;
}
