// Generates sequences of the statuses that groups report for one template. Each is valid on its own member.
import fc from 'fast-check';
import { itemOf } from './calls.js';
import {
  condition,
  ENDED,
  GENERATION,
  member,
  refused,
  STARTED,
  template,
  TIMED_OUT,
  type Kind,
} from './workloads.js';

const smallCount = fc.nat(4);
const generation = fc.constantFrom(GENERATION, GENERATION, GENERATION - 1);
const pods = fc.tuple(smallCount, smallCount, smallCount, smallCount).map((counts) => {
  const [availableReplicas, readyReplicas, , replicas] = counts.toSorted();
  return { replicas, readyReplicas, availableReplicas, updatedReplicas: counts[0] };
});
const revision = fc.constantFrom('r1', 'r2');
const startTime = fc.constantFrom(STARTED, '2027-03-01T08:00:00Z', '2027-03-01T09:45:00Z');
const address = fc.oneof(
  fc.record({ ip: fc.constantFrom('192.0.2.1', '192.0.2.2'), ipMode: fc.constantFrom('VIP', 'Proxy') }),
  fc.record({
    hostname: fc.constant('lb.example.com'),
    ports: fc.subarray(
      [80, 443].map((port) => ({ port, protocol: 'TCP' })),
      { minLength: 1 },
    ),
  }),
);
const jobState = fc.oneof(
  fc.record({ active: smallCount, startTime }),
  fc.constant({ conditions: [condition('Suspended', true)] }),
  fc.record({ startTime, conditions: fc.constant([condition('FailureTarget', true)]) }),
  fc.record({ startTime, conditions: fc.constant([condition('Failed', true)]) }),
  {
    weight: 4,
    arbitrary: fc.constant({
      startTime: STARTED,
      completionTime: ENDED,
      conditions: [condition('Complete', true)],
    }),
  },
);

const MEMBERS: Record<Kind, fc.Arbitrary<[object, object]>> = {
  Deployment: fc.tuple(
    fc.record({ replicas: smallCount }),
    fc
      .tuple(pods, fc.boolean(), fc.subarray([TIMED_OUT, condition('ReplicaFailure', true)]))
      .map(([counts, isUp, more]) => ({ ...counts, conditions: [condition('Available', isUp), ...more] })),
  ),
  StatefulSet: fc.tuple(
    fc.record({ replicas: smallCount }),
    fc
      .tuple(pods, revision, revision)
      .map(([counts, currentRevision, updateRevision]) => ({ ...counts, currentRevision, updateRevision })),
  ),
  DaemonSet: fc.tuple(
    fc.constant({}),
    fc.record({
      desiredNumberScheduled: smallCount,
      numberAvailable: smallCount,
      updatedNumberScheduled: smallCount,
      numberReady: smallCount,
    }),
  ),
  Job: fc.tuple(
    fc.record({ completions: smallCount }),
    fc
      .tuple(jobState, smallCount, smallCount)
      .map(([state, succeeded, failed]) => ({ ...state, succeeded, failed })),
  ),
  Service: fc.tuple(
    fc.record({
      type: fc.constantFrom('LoadBalancer', 'NodePort'),
      clusterIP: fc.ipV4(),
      ports: smallCount.map((it) => [{ port: 80, nodePort: 30000 + it }]),
    }),
    fc.record({ loadBalancer: fc.record({ ingress: fc.array(address, { maxLength: 2 }) }) }),
  ),
  PersistentVolumeClaim: fc.tuple(
    fc.constant({}),
    fc.record({ phase: fc.constantFrom('Bound', 'Pending', 'Lost') }),
  ),
};

const SPECS: Record<Kind, object[]> = {
  Deployment: [{}, { replicas: 0 }, { paused: true }, { strategy: { type: 'Recreate' } }],
  StatefulSet: [{}, { replicas: 0 }, { updateStrategy: { type: 'OnDelete' } }],
  DaemonSet: [{}, { updateStrategy: { type: 'OnDelete' } }],
  Job: [
    { completions: 2 },
    { completions: undefined },
    { suspend: true },
    { completionMode: 'Indexed', completions: 4 },
    { completionMode: 'Indexed', completions: 3, successPolicy: { rules: [{ succeededCount: 1 }] } },
  ],
  Service: [
    {},
    { type: 'NodePort' },
    { type: 'LoadBalancer' },
    { type: 'ExternalName', externalName: 'example.com' },
  ],
  PersistentVolumeClaim: [{}],
};

function itemsOf(kind: Kind) {
  const item = fc.oneof(
    {
      weight: 8,
      arbitrary: fc
        .tuple(MEMBERS[kind], generation)
        .map(([[spec, status], of]) => itemOf('', member(kind, spec, status, of))),
    },
    fc.record({ applied: fc.boolean() }),
    fc.string({ unit: 'grapheme', maxLength: 900, size: 'max' }).map((message) => refused('', message)),
  );
  return fc
    .array(item, { maxLength: 4 })
    .map((all) => all.map((it, index) => ({ ...it, clusterName: `g${index}` })));
}

export const scenarioOf = (kind: Kind) =>
  fc.record({
    object: fc.constantFrom(...SPECS[kind]).map((spec) => template(kind, spec)),
    steps: fc.array(itemsOf(kind), { minLength: 1, maxLength: 4 }),
  });
