import test from 'ava';
import fc from 'fast-check';
import { isEligible } from '../../src/kube/karmada/placement.js';
import { preferredGroups } from '../../src/retention/preferred-groups.js';
import { runsElsewhere, sharesToRestore } from '../../src/retention/retained-copies.js';
import { BY_FREE_ROOM } from '../harness/manifests.js';

const [EARLY, LATE] = ['2026-01-01T00:00:00Z', '2026-06-01T00:00:00Z'];
const OFFLINE = { taints: [{ key: 'offline', effect: 'NoSchedule' }] };
const cluster = (name: string, spec = {}, labels = {}) => ({
  metadata: { name, labels },
  spec: { syncMode: 'Push', ...spec },
});
const targets = (shares: Record<string, number>) =>
  Object.entries(shares).map(([name, replicas]) => ({ name, replicas }));

/** Divided, scheduled late, and running wherever it is assigned. */
const binding = (replicas: number, shares = {}, placement = {}, status = {}) => ({
  metadata: { namespace: 'shop', name: 'web-deployment' },
  spec: {
    replicas,
    replicaRequirements: {},
    clusters: targets(shares),
    placement: { replicaScheduling: BY_FREE_ROOM, ...placement },
  },
  status: {
    lastScheduledTime: LATE,
    aggregatedStatus: targets(shares).map(({ name, replicas }) => ({
      clusterName: name,
      applied: true,
      health: 'Healthy',
      status: { replicas, readyReplicas: replicas },
    })),
    ...status,
  },
});
const DUPLICATED = { replicaScheduling: undefined };
const ONE_CLUSTER = { spreadConstraints: [{ spreadByField: 'cluster', maxGroups: 1 }] };
const only = (...clusterNames: string[]) => ({ clusterAffinity: { clusterNames } });

for (const [title, placement, expected] of [
  ['no affinity', {}, true],
  ['its name', only('a'), true],
  ['another name', only('b'), false],
  ['an exclusion', { clusterAffinity: { exclude: ['a'] } }, false],
  ['its label', { clusterAffinity: { labelSelector: { matchLabels: { tier: 'shop' } } } }, true],
  ['another label', { clusterAffinity: { labelSelector: { matchLabels: { tier: 'lab' } } } }, false],
  [
    'one of its zones',
    {
      clusterAffinity: {
        fieldSelector: { matchExpressions: [{ key: 'zone', operator: 'In', values: ['z2'] }] },
      },
    },
    true,
  ],
  [
    'not one of its zones',
    {
      clusterAffinity: {
        fieldSelector: { matchExpressions: [{ key: 'zone', operator: 'NotIn', values: ['z2'] }] },
      },
    },
    false,
  ],
  [
    'another region',
    {
      clusterAffinity: {
        fieldSelector: { matchExpressions: [{ key: 'region', operator: 'In', values: ['south'] }] },
      },
    },
    false,
  ],
  [
    'a later affinity',
    {
      clusterAffinities: [
        { affinityName: 'main', clusterNames: ['b'] },
        { affinityName: 'spare', clusterNames: ['a'] },
      ],
    },
    false,
  ],
]) {
  test(`a placement with ${title} ${expected ? 'allows' : 'excludes'} a cluster`, (t) => {
    t.is(
      isEligible(
        binding(1, {}, placement),
        cluster('a', { region: 'north', zones: ['z1', 'z2'] }, { tier: 'shop' }),
      ),
      expected,
    );
  });
}

test('a taint excludes a cluster unless it is tolerated', (t) => {
  t.false(isEligible(binding(1), cluster('a', OFFLINE)));
  t.true(
    isEligible(
      binding(1, {}, { clusterTolerations: [{ key: 'offline', operator: 'Exists' }] }),
      cluster('a', OFFLINE),
    ),
  );
});

const share = (name: string, replicas: number, createdAt = EARLY, spec = {}) => ({
  cluster: cluster(name, spec),
  replicas,
  createdAt,
});

for (const [title, given, retained, expected] of [
  ['all shares', binding(5), [share('a', 3), share('b', 2)], { a: 3, b: 2 }],
  ['no more than is missing', binding(5, { c: 3 }), [share('a', 3)], { a: 2 }],
  ['nothing if all runs elsewhere', binding(5, { c: 5 }), [share('a', 3)], {}],
  ['the newest copy of a singleton', binding(1), [share('a', 1), share('b', 1, LATE)], { b: 1 }],
  ['nothing to a group that the policy has dropped', binding(1, {}, only('c')), [share('a', 1)], {}],
  ['nothing to an offline site', binding(1), [share('a', 1, EARLY, OFFLINE)], {}],
  ['nothing that the scheduler adds by itself', binding(2, {}, DUPLICATED), [share('a', 2)], {}],
  [
    'the one cluster of a Duplicated workload',
    binding(2, {}, { ...DUPLICATED, ...ONE_CLUSTER }),
    [share('a', 2, LATE), share('b', 2)],
    { a: 2 },
  ],
]) {
  test(`a returning group is given ${title}`, (t) =>
    t.deepEqual(sharesToRestore(given, retained), targets(expected)));
}

test('restored shares never exceed a copy, or what the binding lacks, and are restored once', (t) => {
  const counts = fc.array(fc.nat(6), { maxLength: 5 });
  const property = fc.property(fc.nat(20), counts, counts, (replicas, assigned, copies) => {
    const given = binding(replicas, Object.fromEntries(assigned.map((count, i) => [`g${2 * i}`, count])));
    const retained = copies.map((count, i) => share(`g${i}`, count));
    const added = sharesToRestore(given, retained);
    const sum = (list) => list.reduce((total, it) => total + it.replicas, 0);
    const clusters = [...given.spec.clusters, ...added];
    t.true(sum(clusters) <= Math.max(replicas, sum(given.spec.clusters)));
    t.true(added.every((it) => it.replicas > 0 && it.replicas <= copies[Number(it.name.slice(1))]));
    t.is(new Set(clusters.map((it) => it.name)).size, clusters.length);
    t.deepEqual(sharesToRestore({ ...given, spec: { ...given.spec, clusters } }, retained), []);
  });
  fc.assert(property, { seed: 12 });
});

const report = (more: object) => ({
  aggregatedStatus: [{ clusterName: 'b', applied: true, health: 'Healthy', ...more }],
});

for (const [title, given, expected] of [
  ['all its replicas run elsewhere', binding(2, { b: 2 }), true],
  ['it is scaled to 0', binding(0), true],
  ['its policy has dropped the group', binding(1, { b: 1 }, { ...DUPLICATED, ...only('b') }), true],
  ['it is assigned here', binding(2, { a: 1, b: 1 }), false],
  ['some replicas are unassigned', binding(3, { b: 2 }), false],
  ['it is not healthy there', binding(2, { b: 2 }, {}, report({ health: 'Unhealthy' })), false],
  [
    'the reported health refers to a smaller share',
    binding(2, { b: 2 }, {}, report({ status: { replicas: 1, readyReplicas: 1 } })),
    false,
  ],
  [
    'the placement is older than the copy',
    binding(2, { b: 2 }, {}, { lastScheduledTime: '2025-01-01T00:00:00Z' }),
    false,
  ],
  ['the scheduler is about to add the group', binding(1, { b: 1 }, DUPLICATED), false],
  ['its policy selects nothing', binding(1, {}, { ...DUPLICATED, ...only('nowhere') }), false],
]) {
  test(`a retained copy ${expected ? 'is removed' : 'stays'} if ${title}`, (t) =>
    t.is(
      runsElsewhere(given, share('a', 1), () => undefined),
      expected,
    ));
}

test('a retained dependency is removed only when all workloads that require it run elsewhere', (t) => {
  const parents = { moved: binding(1, { b: 1 }), waiting: binding(1) };
  const isRemoved = (...names: string[]) =>
    runsElsewhere(
      { metadata: {}, spec: { requiredBy: names.map((name) => ({ name })) } },
      share('a', 1),
      ({ name }) => parents[name],
    );
  t.deepEqual(
    [isRemoved('moved'), isRemoved('moved', 'waiting'), isRemoved('moved', 'unknown'), isRemoved()],
    [true, false, false, false],
  );
});

const site = (name: string, keptSince: string, room = 9, spec = {}) => ({
  cluster: cluster(name, spec),
  keptSince,
  room: () => room,
});

for (const [title, given, sites, expected] of [
  ['the site that it left last', binding(1), [site('a', EARLY), site('b', LATE)], ['b']],
  ['an earlier site if the last is full', binding(1), [site('a', EARLY), site('b', LATE, 0)], ['a']],
  ['a site for each replica', binding(2), [site('a', EARLY), site('b', LATE)], ['b', 'a']],
  [
    'one site if it must stay in one',
    binding(2, {}, ONE_CLUSTER),
    [site('a', EARLY), site('b', LATE)],
    ['b'],
  ],
  [
    'its data when the policy drops its present group',
    binding(1, { c: 1 }, only('a', 'b')),
    [site('a', EARLY)],
    ['a'],
  ],
  ['every site of a claim that was never left', binding(1), [site('a', ''), site('b', '')], ['a', 'b']],
  ['anywhere if its data has too little capacity', binding(3), [site('a', EARLY, 2)], undefined],
  ['anywhere if that site is offline', binding(1), [site('a', EARLY, 9, OFFLINE)], undefined],
  ['anywhere if the policy has dropped that site', binding(1, {}, only('b')), [site('a', EARLY)], undefined],
  ['anywhere if it has all its replicas', binding(1, { b: 1 }), [site('a', EARLY)], undefined],
  ['anywhere if it only grows', binding(3, { a: 1 }), [site('a', ''), site('b', '')], undefined],
]) {
  test(`a workload is offered ${title}`, (t) =>
    t.deepEqual(
      preferredGroups(given, sites, (name) => cluster(name)),
      expected && new Set(expected),
    ));
}
