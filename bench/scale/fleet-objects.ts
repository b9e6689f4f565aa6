// The objects of a simulated host, about as large as real ones: a pod is 3 kB of JSON.
export const NODES_PER_GROUP = 10;
export const PODS_PER_NODE = 20;
const CREATED = '2027-01-01T00:00:00Z';

export const groupName = (group: number) => `site-${group}`;
const groupOfNode = (node: number) => groupName(Math.floor(node / NODES_PER_GROUP));
const uid = (kind: number, index: number) =>
  `${kind}a3f1c2e-7b4d-4e8a-9c1f-${index.toString(16).padStart(12, 'f')}`;

export function namespaceAt(group: number) {
  const labels = { 'edgegroups.dev/group': groupName(group) };
  const annotations = { 'edgegroups.dev/namespace': 'shop' };
  return {
    metadata: { name: `${groupName(group)}--shop`, uid: uid(1, group), labels, annotations },
    status: { phase: 'Active' },
  };
}

export function nodeAt(index: number) {
  const [name, site] = [`node-${index}`, groupOfNode(index)];
  const room = { cpu: '16', memory: '64Gi', pods: '110', 'ephemeral-storage': '200Gi' };
  return {
    metadata: {
      name,
      uid: uid(2, index),
      creationTimestamp: CREATED,
      labels: {
        'kubernetes.io/hostname': name,
        'kubernetes.io/os': 'linux',
        location: site,
        [`group.edgegroups.dev/${site}`]: 'true',
      },
    },
    spec: {},
    status: {
      capacity: room,
      allocatable: room,
      conditions: ['MemoryPressure', 'DiskPressure', 'PIDPressure', 'Ready'].map((type) => ({
        type,
        status: type === 'Ready' ? 'True' : 'False',
        lastHeartbeatTime: CREATED,
        lastTransitionTime: CREATED,
      })),
      images: Array.from({ length: 20 }, (_, i) => ({
        names: [`example.com/shop/app-${i}:1.0`],
        sizeBytes: 10_000_000 + i,
      })),
    },
  };
}

const fields = (...names: string[]) => Object.fromEntries(names.map((name) => [`f:${name}`, {}]));
const MANAGED_FIELDS = ['kube-controller-manager', 'kubelet'].map((manager) => ({
  manager,
  operation: 'Update',
  apiVersion: 'v1',
  time: CREATED,
  fieldsType: 'FieldsV1',
  fieldsV1: {
    'f:metadata': fields('generateName', 'labels', 'ownerReferences'),
    'f:spec': {
      'f:containers': {
        'k:{"name":"app"}': fields(
          'env',
          'image',
          'imagePullPolicy',
          'name',
          'resources',
          'terminationMessagePath',
        ),
      },
    },
    'f:status': fields('conditions', 'containerStatuses', 'hostIP', 'phase', 'podIP', 'podIPs', 'startTime'),
  },
}));

const podName = (slot: number, life: number) => `app-${slot % PODS_PER_NODE}-7d9c5b-${slot}-${life}`;

/** The pod in a slot. Each time that it is replaced, `life` goes up, and with it the pod's name. */
export function podAt(slot: number, life: number) {
  const node = Math.floor(slot / PODS_PER_NODE);
  const [site, app] = [groupOfNode(node), `app-${slot % PODS_PER_NODE}`];
  // As at a site that runs one replica of each workload, no two pods of a namespace have the same labels.
  const hash = `7d9c${(node % NODES_PER_GROUP) + life * NODES_PER_GROUP + 100_000}`;
  const image = `example.com/shop/${app}:1.0`;
  return {
    metadata: {
      name: podName(slot, life),
      namespace: `${site}--shop`,
      uid: uid(3, slot * 4096 + life),
      creationTimestamp: CREATED,
      labels: { app, 'pod-template-hash': hash },
      ownerReferences: [
        {
          apiVersion: 'apps/v1',
          kind: 'ReplicaSet',
          name: `${app}-${hash}`,
          uid: uid(4, life),
          controller: true,
        },
      ],
      managedFields: MANAGED_FIELDS,
    },
    spec: {
      nodeName: `node-${node}`,
      nodeSelector: { [`group.edgegroups.dev/${site}`]: 'true' },
      containers: [
        {
          name: 'app',
          image,
          env: ['REGION', 'LOG_LEVEL', 'DATABASE', 'CACHE'].map((name) => ({
            name,
            value: `${name.toLowerCase()}-of-${app}`,
          })),
          resources: {
            requests: { cpu: `${100 + 50 * ((slot + life) % 7)}m`, memory: `${128 * (1 + (slot % 5))}Mi` },
          },
          terminationMessagePath: '/dev/termination-log',
          imagePullPolicy: 'IfNotPresent',
        },
      ],
      tolerations: ['not-ready', 'unreachable'].map((key) => ({
        key: `node.kubernetes.io/${key}`,
        operator: 'Exists',
        effect: 'NoExecute',
        tolerationSeconds: 300,
      })),
      restartPolicy: 'Always',
      schedulerName: 'default-scheduler',
      serviceAccountName: 'default',
    },
    status: {
      phase: 'Running',
      podIP: `10.${slot >> 16}.${(slot >> 8) & 255}.${slot & 255}`,
      startTime: CREATED,
      conditions: [
        'PodReadyToStartContainers',
        'Initialized',
        'Ready',
        'ContainersReady',
        'PodScheduled',
      ].map((type) => ({ type, status: 'True', lastTransitionTime: CREATED })),
      containerStatuses: [
        {
          name: 'app',
          image,
          imageID: image,
          containerID: `containerd://${uid(5, slot)}`,
          ready: true,
          restartCount: 0,
          state: { running: { startedAt: CREATED } },
        },
      ],
    },
  };
}
