import test from 'ava';
import fc from 'fast-check';
import { HostIndex } from '../../src/capacity/index/host-index.js';
import { summarize } from '../../src/capacity/index/summary.js';
import { BUILT_IN_RULES } from '../../src/capacity/rules/built-in.js';
import { estimateReplicas } from '../../src/capacity/solver/estimate.js';
import { node, pod, requesting } from '../estimator/support.js';

function indexWithEvents() {
  const handlers = new Map();
  const source = { subscribe: ({ kind }, handler) => (handlers.set(kind, handler), { ageMs: () => 0 }) };
  const host = new HostIndex(source, new AbortController().signal);
  return { host, emit: (type: string, object) => handlers.get(object.kind).changed(type, object) };
}

const term = { topologyKey: 'zone', labelSelector: { matchLabels: { app: 'a' } } };
const affinity = { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [term] } };
const ports = [{ containerPort: 80, hostPort: 80 }];
const SPECS = [
  requesting('300m'),
  requesting('1', { ports }),
  { ...requesting('100m'), affinity },
  { ...requesting('500m'), topologySpreadConstraints: [{ ...term, maxSkew: 1 }] },
];

const stateOf = (host: HostIndex) => ({
  summary: summarize(host, 'g'),
  answers: SPECS.map(
    (spec) =>
      estimateReplicas(
        { host, group: 'g' },
        { namespace: 'shop', name: 'web', labels: { app: 'a' }, spec },
        { rules: BUILT_IN_RULES },
      ).replicas,
  ),
});

test('a pending pod with a 64-bit number in its spec takes its room', (t) => {
  const { host, emit } = indexWithEvents();
  const inGroup = { 'group.edgegroups.dev/g': 'true' };
  const tolerations = [{ operator: 'Exists', effect: 'NoExecute', tolerationSeconds: 2n ** 63n - 1n }];
  emit('ADDED', node('n', inGroup, { cpu: '2' }));
  emit('ADDED', pod('waiting', { ...requesting('1'), nodeSelector: inGroup, tolerations }));
  t.is(stateOf(host).answers[0], 3);
});

const anyNode = fc
  .tuple(
    fc.nat(3),
    fc.constantFrom('x', 'y'),
    fc.constantFrom('true', 'true', 'false'),
    fc.constantFrom('2', '4'),
  )
  .map(([i, zone, isMember, cpu]) => node(`n${i}`, { zone, 'group.edgegroups.dev/g': isMember }, { cpu }));
const anyPod = fc
  .tuple(
    fc.nat(5),
    fc.nat(4),
    fc.constantFrom(...SPECS),
    fc.constantFrom('a', 'b'),
    fc.constantFrom('Running', 'Running', 'Failed'),
  )
  .map(([i, on, spec, app, phase]) =>
    pod(`p${i}`, { ...spec, nodeName: `n${on}` }, { labels: { app } }, { phase }),
  );
const anyEvents = fc.array(
  fc.tuple(fc.constantFrom('MODIFIED', 'MODIFIED', 'DELETED'), fc.oneof(anyNode, anyPod)),
  { maxLength: 60, size: 'max' },
);

test('after any events the index answers like a new index of the final state', (t) => {
  const agrees = (events) => {
    const [updated, fresh, last] = [indexWithEvents(), indexWithEvents(), new Map()];
    for (const [type, object] of events) {
      updated.emit(type, object);
      stateOf(updated.host);
      last.set(object.metadata.name, [type, object]);
    }
    for (const [type, object] of last.values()) fresh.emit(type, object);
    t.deepEqual(stateOf(updated.host), stateOf(fresh.host));
  };
  fc.assert(fc.property(anyEvents, agrees), { seed: 1, numRuns: 150 });
});

test('the summary counts the room of nodes that are Ready and not cordoned', (t) => {
  const { host, emit } = indexWithEvents();
  const member = { 'group.edgegroups.dev/g': 'true' };
  for (let i = 0; i < 100; i++) emit('ADDED', node(`other${i}`));
  emit('ADDED', node('a', member));
  emit('ADDED', node('cordoned', member, {}, { unschedulable: true }));
  emit('ADDED', {
    ...node('down', member),
    status: { allocatable: { cpu: '4' }, conditions: [{ type: 'Ready', status: 'False' }] },
  });
  emit('ADDED', pod('p', { ...requesting('1500m'), nodeName: 'a' }));
  const allocatable = { cpu: 4000, memory: 2 ** 33, pods: 110 };
  t.deepEqual(summarize(host, 'g'), {
    nodes: 3,
    readyNodes: 2,
    allocatable,
    free: { ...allocatable, cpu: 2500, pods: 109 },
  });
  t.is(stateOf(host).answers[0], 8);
});
