// Generates random small sites and workloads that mix the placement rules.
import { seeded } from '../../bench/measure.js';
import { nodeLabelOf } from '../../src/api/names.js';

const HOSTNAME = 'kubernetes.io/hostname';
const REQUIRED = 'requiredDuringSchedulingIgnoredDuringExecution';

export function drawScenario(seed: number, group: string) {
  const random = seeded(seed);
  const chance = (p: number) => random() < p;
  const pick = <T>(...options: T[]) => options[Math.floor(random() * options.length)];
  const maybe = <T>(p: number, make: () => T) => (chance(p) ? make() : undefined);
  const several = <T>(least: number, most: number, make: (i: number) => T) =>
    Array.from({ length: least + Math.floor(random() * (most - least + 1)) }, (_, i) => make(i));
  const namespace = `${group}--shop`;
  const topologyKey = () => pick(HOSTNAME, HOSTNAME, 'zone', 'rack');

  const nodes = several(2, 5, (i) => {
    const zone = pick('a', 'b', 'c');
    const labels = {
      [nodeLabelOf(group)]: 'true',
      location: group,
      rank: String(i),
      zone: maybe(0.93, () => `${group}-${zone}`),
      rack: `${group}-${zone}${pick(0, 1)}`,
      disk: maybe(0.7, () => pick('ssd', 'hdd')),
    };
    const allocatable = {
      cpu: pick('2', '3', '3500m', '4'),
      memory: pick('2Gi', '3.5Gi', '4e9', '6G'),
      pods: pick('4', '6', '8'),
      'example.com/gpu': maybe(0.7, () => pick('1', '2', '4')),
      'hugepages-2Mi': maybe(0.8, () => pick('64Mi', '256Mi')),
    };
    const taints = chance(0.2)
      ? [{ key: 'edge', value: pick('a', 'b'), effect: pick('NoSchedule', 'NoExecute', 'PreferNoSchedule') }]
      : [];
    // The second taint is the node controller's part, which does not run here.
    const isCordoned = chance(0.07);
    if (isCordoned)
      taints.push({ key: 'node.kubernetes.io/unschedulable', value: undefined, effect: 'NoSchedule' });
    return { name: `${group}-n${i}`, labels, allocatable, taints, isCordoned };
  });

  let containerCount = 0;
  const container = (resources: object, more = {}) => ({
    name: `c${containerCount++}`,
    image: 'app',
    resources,
    ...more,
  });
  const amounts = () => ({
    cpu: pick('250m', '0.4', '500m', '750m', '1'),
    memory: pick('128Mi', '300M', '0.5Gi', '1Gi'),
  });
  const small = () => ({ requests: { cpu: pick('50m', '200m', '600m'), memory: pick('64Mi', '256Mi') } });
  const ports = () => [
    {
      containerPort: 80,
      hostPort: 8080,
      protocol: pick('TCP', 'TCP', 'UDP'),
      hostIP: pick(undefined, undefined, '10.0.0.1', '10.0.0.2'),
    },
  ];
  const term = (app: string) => ({
    topologyKey: topologyKey(),
    labelSelector: chance(0.7)
      ? { matchLabels: { app } }
      : { matchExpressions: [{ key: 'app', operator: 'In', values: [app, 'cache'] }] },
  });

  const running = several(0, 5, (i) => ({
    isFinished: chance(0.12),
    metadata: { namespace, name: `old-${i}`, labels: { app: pick('web', 'db', 'db', 'cache') } },
    spec: {
      nodeName: pick(...nodes).name,
      containers: [container(small(), { ports: maybe(0.2, ports) })],
      initContainers: maybe(0.25, () => [container(small(), { restartPolicy: pick('Always', undefined) })]),
      affinity: maybe(0.08, () => ({ podAntiAffinity: { [REQUIRED]: [term('web')] } })),
    },
  }));

  const objects: object[] = [];
  const add = (apiVersion: string, kind: string, metadata: object, rest: object) => {
    objects.push({ apiVersion, kind, metadata, ...rest });
    return group;
  };
  const rare = () => maybe(0.15, () => pick({ 'example.com/gpu': '1' }, { 'hugepages-2Mi': '32Mi' }));
  const main = pick(
    () => ({ requests: amounts(), limits: rare() }),
    () => ({ requests: amounts(), limits: { cpu: '1500m', memory: '2Gi' } }),
    () => ({ limits: { ...amounts(), ...rare() } }),
    () => ({ requests: { cpu: amounts().cpu } }),
    () => ({}),
  )();
  const expression = () =>
    pick<object>(
      { key: 'disk', operator: pick('In', 'NotIn'), values: ['ssd'] },
      { key: 'disk', operator: pick('Exists', 'DoesNotExist') },
      { key: 'rank', operator: pick('Gt', 'Lt'), values: [pick('0', '2')] },
    );
  const nodeTerm = () =>
    chance(0.75)
      ? { matchExpressions: several(1, 2, expression) }
      : {
          matchFields: [
            { key: 'metadata.name', operator: pick('In', 'NotIn'), values: [pick(...nodes).name] },
          ],
        };
  const spreadKeys = chance(0.35) ? [...new Set(several(1, 2, topologyKey))] : [];
  const hostNetwork = chance(0.04);
  const spec = {
    hostNetwork,
    containers: [container(main, { ports: hostNetwork ? [{ containerPort: 8080 }] : maybe(0.1, ports) })],
    initContainers: maybe(0.25, () =>
      several(1, 2, () => container(small(), { restartPolicy: pick('Always', undefined) })),
    ),
    resources: maybe(0.08, () =>
      pick<object>({ requests: { cpu: '2200m' } }, { limits: { cpu: '2300m', memory: '2Gi' } }),
    ),
    nodeSelector: maybe(0.1, () => ({ disk: 'ssd' })),
    tolerations: maybe(0.3, () => [
      pick<object>(
        { key: 'edge', value: 'a' },
        { key: 'edge', operator: 'Exists', effect: 'NoSchedule' },
        { operator: 'Exists' },
      ),
    ]),
    affinity: {
      nodeAffinity: maybe(0.2, () => ({ [REQUIRED]: { nodeSelectorTerms: several(1, 2, nodeTerm) } })),
      podAffinity: maybe(0.12, () => ({ [REQUIRED]: [term(pick('db', 'web'))] })),
      podAntiAffinity: maybe(0.22, () => ({
        [REQUIRED]: several(1, 2, () => term(pick('web', 'web', 'db'))),
      })),
    },
    topologySpreadConstraints: spreadKeys.map((key) => ({
      ...term(pick('web', 'web', 'web', 'db')),
      topologyKey: key,
      maxSkew: pick(1, 1, 2),
      whenUnsatisfiable: pick('DoNotSchedule', 'DoNotSchedule', 'DoNotSchedule', 'ScheduleAnyway'),
      nodeTaintsPolicy: pick(undefined, 'Honor'),
      nodeAffinityPolicy: maybe(0.1, () => 'Ignore'),
      minDomains: undefined,
    })),
    runtimeClassName: maybe(0.12, () =>
      add(
        'node.k8s.io/v1',
        'RuntimeClass',
        { name: group },
        {
          handler: 'vm',
          overhead: { podFixed: { cpu: '150m', memory: '120Mi' } },
          scheduling: maybe(0.4, () => ({
            nodeSelector: { disk: 'ssd' },
            tolerations: [{ key: 'edge', operator: 'Exists' }],
          })),
        },
      ),
    ),
    volumes: maybe(0.1, () => {
      const storage = { storage: '1Gi' };
      const shared = {
        accessModes: [pick('ReadWriteMany', 'ReadWriteMany', 'ReadWriteOncePod')],
        storageClassName: '',
      };
      const nodeAffinity = {
        required: {
          nodeSelectorTerms: [
            { matchExpressions: [{ key: 'rack', operator: 'In', values: [pick(...nodes).labels.rack] }] },
          ],
        },
      };
      add(
        'v1',
        'PersistentVolume',
        { name: group },
        {
          spec: {
            ...shared,
            capacity: storage,
            csi: { driver: 'example.com', volumeHandle: group },
            nodeAffinity,
          },
        },
      );
      const annotations = { 'pv.kubernetes.io/bind-completed': 'yes' };
      add(
        'v1',
        'PersistentVolumeClaim',
        { namespace, name: 'data', annotations },
        { spec: { ...shared, resources: { requests: storage }, volumeName: group } },
      );
      return [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }];
    }),
  };
  for (const it of spec.topologySpreadConstraints)
    if (it.whenUnsatisfiable === 'DoNotSchedule') it.minDomains = maybe(0.15, () => 3);

  if (chance(0.2)) {
    const item = pick<object>(
      { default: { cpu: '1', memory: '1Gi' }, defaultRequest: { cpu: '300m' } },
      { max: { cpu: '900m' } },
      { defaultRequest: { memory: '700Mi' } },
    );
    add(
      'v1',
      'LimitRange',
      { namespace, name: 'defaults' },
      { spec: { limits: [{ type: 'Container', ...item }] } },
    );
  }
  if (chance(0.22)) {
    const counts = pick<object>({ pods: '7' }, { 'count/pods': '6' });
    const hard = pick<object>(
      { 'requests.cpu': '3' },
      { memory: '3Gi' },
      { 'limits.cpu': '5' },
      { 'requests.example.com/gpu': '2' },
      counts,
    );
    const scopes =
      'pods' in hard
        ? pick(undefined, ['BestEffort'], ['NotBestEffort'], ['Terminating'], ['NotTerminating'])
        : undefined;
    add('v1', 'ResourceQuota', { namespace, name: 'share' }, { spec: { hard, scopes } });
  }
  // These are still pending when the estimator is asked.
  const pending = chance(0.15)
    ? several(1, 3, () => ({ containers: [container({ requests: amounts() })] }))
    : [];
  const tolerations = maybe(0.15, () => [{ key: 'edge', value: 'b' }]);
  return JSON.parse(
    JSON.stringify({ group, namespace, nodes, running, objects, spec, pending, tolerations }),
  );
}
