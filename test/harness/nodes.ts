// No kubelet runs in the tests. These do its part: they register nodes and report on pods.
import { pino } from 'pino';
import { hasCode } from '../../src/kube/errors.js';
import { Informer } from '../../src/kube/informer.js';
import { LiveSource } from '../../src/kube/live-source.js';
import { NODES, PODS } from '../../src/kube/resources.js';
import type { Pod } from '../../src/kube/types.js';
import { retryWithBackoff } from '../../src/util/waiting.js';
import type { Api } from './api.js';

const readyCondition = (ready: boolean) => ({ type: 'Ready', status: ready ? 'True' : 'Unknown' });

export async function addNode(
  api: Api,
  name: string,
  labels = {},
  { allocatable = {}, taints = [], status = {} } = {},
) {
  const room = { cpu: '4', memory: '2Gi', pods: '110', ...allocatable };
  await api.client.create(NODES, {
    metadata: { name, labels: { 'kubernetes.io/hostname': name, ...labels } },
    status: { capacity: room, allocatable: room, conditions: [readyCondition(true)], ...status },
  });
  // Admission gives every new node the not-ready taint.
  await api.client.patch(NODES, { name }, { spec: { taints } });
}

/** Does what the node lifecycle controller does when a node falls silent, or returns. */
export async function setNodeReady(api: Api, name: string, ready: boolean) {
  await api.client.patch(
    NODES,
    { name, subresource: 'status' },
    { status: { conditions: [readyCondition(ready)] } },
  );
  const taints = ['NoSchedule', 'NoExecute'].map((effect) => ({
    key: 'node.kubernetes.io/unreachable',
    effect,
  }));
  await api.client.patch(NODES, { name }, { spec: { taints: ready ? [] : taints } });
}

let podsStarted = 0;

export function runningStatus(pod: Pod) {
  const now = new Date().toISOString();
  const podIP = `10.244.${(++podsStarted >> 8) & 255}.${podsStarted & 255}`;
  const state = { running: { startedAt: now } };
  return {
    phase: 'Running',
    podIP,
    podIPs: [{ ip: podIP }],
    conditions: ['PodScheduled', 'Initialized', 'ContainersReady', 'Ready'].map((type) => ({
      type,
      status: 'True',
      lastTransitionTime: now,
    })),
    containerStatuses: pod.spec.containers.map(({ name, image }) => ({
      name,
      image,
      imageID: '',
      ready: true,
      restartCount: 0,
      state,
    })),
  };
}

/**
 * Starts each pod that gets a node, and completes each deletion. `statusOf` gives a new pod's status,
 * or undefined to leave it Pending.
 */
export function playKubelets(api: Api, statusOf: (pod: Pod) => object | undefined = runningStatus) {
  const stop = new AbortController();
  api.sandbox.onStop(() => stop.abort());
  const { client } = api;
  const pods = new Informer(new LiveSource(client, pino({ level: 'silent' })).start(), PODS, {
    transform: (pod) => (pod.spec.nodeName ? pod : undefined),
    signal: stop.signal,
  });
  async function tend(pod: Pod) {
    const { namespace, name, uid, deletionTimestamp } = pod.metadata;
    if (deletionTimestamp) {
      const body = { gracePeriodSeconds: 0, preconditions: { uid } };
      return client.text({ method: 'DELETE', path: `/api/v1/namespaces/${namespace}/pods/${name}`, body });
    }
    const status = pod.status.phase === 'Pending' && statusOf(pod);
    if (status)
      return client.patch(PODS, { namespace, name, subresource: 'status' }, { metadata: { uid }, status });
  }
  const unlessGone = (error: unknown) => (hasCode(error, 404, 409, 422) ? undefined : Promise.reject(error));
  pods.onChange(
    (_previous, pod) =>
      pod &&
      retryWithBackoff(
        () => tend(pod).catch(unlessGone),
        () => {},
        stop.signal,
      ),
  );
}
