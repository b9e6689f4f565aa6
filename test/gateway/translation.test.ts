// The pure translation between a group's objects and the host's.
import test from 'ava';
import fc from 'fast-check';
import { hostNamespaceOf, shortHash } from '../../src/api/names.js';
import { claimLabelOf, sharedClaimsOf, withClaims, withoutClaim } from '../../src/api/shared-claims.js';
import { toGroup, withHostIdentity } from '../../src/gateway/translate/objects.js';
import { addPins, newPin } from '../../src/gateway/translate/pinning.js';
import { podSpecPaths } from '../../src/gateway/translate/pod-specs.js';
import { protobufMessageOf } from '../../src/gateway/translate/protobuf-messages.js';
import { renameReferences, renamerToHost } from '../../src/gateway/translate/references.js';
import { decideWrite } from '../../src/gateway/translate/shared-writes.js';
import { sharedProjector } from '../../src/gateway/translate/sharing.js';
import { CLUSTER_ROLE_BINDINGS_NAME, type Scope, type View } from '../../src/gateway/translate/view.js';
import { decodeProtobuf, encodeProtobuf } from '../../src/gateway/wire/protobuf.js';
import { withMetadata } from '../../src/kube/objects.js';
import { valueAt } from '../../src/util/json-path.js';

const SEEDED = { seed: 5, numRuns: 300 };
const LONG = 'n'.repeat(63);
const plain = (value: unknown) => JSON.parse(JSON.stringify(value));

const namespaces = fc.constantFrom('shop', 'default', 'beijing--shop', 'hangzhou--shop', 'kube-system', LONG);
const keys = fc.constantFrom('arch', 'constructor', '__proto__', 'a/b', 'a~1', '*', '0');
const labels = fc
  .uniqueArray(keys, { minLength: 1 })
  .map((it) => Object.fromEntries(it.map((key) => [key, 'v'])));
const toleration = fc.record(
  { key: fc.constantFrom('a', 'b'), tolerationSeconds: fc.constantFrom(0, 60) },
  { requiredKeys: ['key'] },
);
const term = fc.record({
  namespaces: fc.array(namespaces),
  namespaceSelector: fc.record({ matchLabels: fc.record({ 'kubernetes.io/metadata.name': namespaces }) }),
});
const podSpec = fc.record(
  {
    containers: fc.constant([{ name: 'app' }]),
    nodeSelector: labels,
    tolerations: fc.array(toleration, { minLength: 1 }),
    affinity: term.map((it) => ({ podAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [it] } })),
  },
  { requiredKeys: ['containers'] },
);
const { nested } = fc.letrec((tie) => ({
  nested: fc.oneof(
    { maxDepth: 4 },
    podSpec,
    fc.array(tie('nested'), { maxLength: 2 }),
    fc.array(fc.tuple(keys, tie('nested')), { maxLength: 2 }).map(Object.fromEntries),
  ),
}));

function viewOf(resource: string, scope: Scope, group = 'beijing'): View {
  const plainNameOf = (name: string) => (name === hostNamespaceOf(group, LONG) ? LONG : undefined);
  return {
    host: 'edge',
    group,
    resource,
    scope,
    plainNameOf,
    builtInRoles: new Set(['view']),
    impersonatorNamespace: 'karmada-cluster',
  };
}

const SHARED = viewOf('storageclasses.storage.k8s.io', 'shared');

function toHost(object, view: View, tolerations = [], current = undefined) {
  const named = withHostIdentity(renameReferences(object, view, renamerToHost(view, current)), view);
  return plain(
    addPins(
      named,
      view.group,
      podSpecPaths(view.resource, object).map((path) => [path, newPin(tolerations)]),
    ),
  );
}

test('every template of any object is pinned, and the object reads back as it was written', (t) => {
  const view = viewOf('things.example.dev', 'namespaced');
  const things = fc
    .record({ metadata: fc.record({ name: fc.constant('a'), namespace: namespaces }), spec: nested })
    .map(plain);
  const roundTrips = fc.property(things, fc.array(toleration), (thing, tolerations) => {
    const before = JSON.stringify(thing);
    const stored = toHost(thing, view, tolerations);
    const paths = podSpecPaths(view.resource, stored);
    t.is(paths.length, before.split('"containers"').length - 1);
    for (const path of paths) {
      t.is(valueAt(stored, [...path, 'nodeSelector', 'group.edgegroups.dev/beijing']), 'true');
      const own = (valueAt(thing, [...path, 'tolerations']) ?? []) as object[];
      t.deepEqual(valueAt(stored, [...path, 'tolerations']) ?? [], [...own, ...plain(tolerations)]);
    }
    t.deepEqual(plain(toGroup(stored, view)), thing);
    t.is(JSON.stringify(thing), before);
  });
  fc.assert(roundTrips, SEEDED);
});

const subjects = fc.array(
  fc.oneof(
    fc.record({ kind: fc.constant('ServiceAccount'), name: fc.constant('app'), namespace: namespaces }),
    namespaces.map((it) => ({ kind: 'User', name: `system:serviceaccount:${it}:app` })),
    namespaces.map((it) => ({ kind: 'Group', name: `system:serviceaccounts:${it}` })),
    fc.constant({ kind: 'ServiceAccount', name: 'karmada-impersonator', namespace: 'karmada-cluster' }),
  ),
);
const names = fc.constantFrom('view', 'own', 'beijing--own', 'system:own');
const bindings = fc
  .record({
    metadata: fc.record({ name: names }),
    roleRef: fc.record({ kind: fc.constant('ClusterRole'), name: names }),
    subjects,
  })
  .map(plain);

test('a binding and a namespace read back in their own group, and in no other', (t) => {
  const spaces = fc
    .record({ metadata: fc.record({ name: namespaces.filter((it) => it !== 'kube-system'), labels }) })
    .map(plain);
  for (const [objects, resource, scope] of [
    [bindings, CLUSTER_ROLE_BINDINGS_NAME, 'renamed'],
    [spaces, 'namespaces', 'namespace'],
  ] as const) {
    const roundTrips = fc.property(objects, (object) => {
      const stored = toHost(object, viewOf(resource, scope));
      t.deepEqual(plain(toGroup(stored, viewOf(resource, scope))), object);
      t.is(toGroup(stored, viewOf(resource, scope, 'hangzhou')), undefined);
    });
    fc.assert(roundTrips, SEEDED);
  }
});

test('writing back what was read keeps a reference that leads outside the group', (t) => {
  const view = viewOf('persistentvolumes', 'shared');
  for (const namespace of ['beijing--shop', 'hangzhou--shop', 'hosts-own']) {
    const stored = { metadata: { name: 'disk' }, spec: { claimRef: { namespace } } };
    t.deepEqual(toHost(toGroup(stored, view), view, [], stored), stored);
  }
});

test('one row of the reference table translates both JSON and protobuf, which has an inline struct', (t) => {
  const view = viewOf('persistentvolumes', 'shared');
  const message = protobufMessageOf(view.resource);
  const source = (namespace: string) => ({ csi: { nodeStageSecretRef: { namespace } } });
  const volume = (spec: object) => ({ metadata: { name: 'disk' }, spec });
  t.deepEqual(toHost(volume(source('shop')), view), volume(source('beijing--shop')));
  const bytes = encodeProtobuf(volume({ persistentVolumeSource: source('shop') }), message);
  t.deepEqual(
    toHost(decodeProtobuf(bytes, message), view),
    volume({ persistentVolumeSource: source('beijing--shop') }),
  );
});

/** Karmada's execution controller: it writes its template over what it reads, and keeps others' labels. */
function sync(stored, group: string, { generation, content, site }) {
  const projected = stored && sharedProjector(stored, SHARED)(group);
  const annotations = {
    'work.karmada.io/namespace': `karmada-es-${group}`,
    ...(generation && { 'resourcetemplate.karmada.io/generation': `${generation}` }),
  };
  const desired = {
    metadata: {
      name: 'a',
      labels: { ...projected?.metadata.labels, 'karmada.io/managed': 'true', site },
      annotations,
    },
    content,
  };
  try {
    const { metadata, writesContent } = decideWrite(
      { group, desired, projected, keepsContent: projected?.content === content },
      stored,
    );
    return plain(withMetadata(writesContent ? desired : stored, metadata));
  } catch (error) {
    if (error.code !== 409) throw error;
    return stored;
  }
}

test('any writes of one shared object by several groups converge', (t) => {
  const groups = ['a', 'b', 'constructor'];
  const write = fc.record({
    generation: fc.nat(3),
    content: fc.constantFrom('x', 'y', 'z'),
    site: fc.constantFrom('p', 'q'),
  });
  const converges = fc.property(
    fc.array(fc.tuple(fc.constantFrom(...groups), write), { minLength: 1 }),
    fc.boolean(),
    (steps, hasGenerations) => {
      const writes = new Map();
      let stored;
      for (const [group, wanted] of steps) {
        writes.set(group, { ...wanted, generation: hasGenerations && wanted.generation + 1 });
        stored = sync(stored, group, writes.get(group));
      }
      for (let round = 0; round < 3; round++)
        for (const [group, wanted] of writes) stored = sync(stored, group, wanted);
      for (const [group, wanted] of writes) t.deepEqual(sync(stored, group, wanted), stored);
    },
  );
  fc.assert(converges, SEEDED);
});

// After 1.18, Karmada sends a Work again whenever its copy changes in a way that it did not write.
test("one group's claim changes nothing that another group sees", (t) => {
  const write = { generation: 1, content: 'x', site: 'p' };
  const steps = fc.array(fc.tuple(fc.constantFrom('b', 'c', 'constructor'), fc.boolean()), { minLength: 1 });
  const isInvisible = fc.property(steps, (changes) => {
    let stored = sync(undefined, 'a', write);
    const projected = sharedProjector(stored, SHARED)('a');
    for (const [group, claims] of changes) {
      stored = claims ? sync(stored, group, write) : withoutClaim(stored, group);
      t.deepEqual(sharedProjector(stored, SHARED)('a'), projected);
    }
  });
  fc.assert(isInvisible, SEEDED);
});

test("1,000 claims fit in an object's annotations, and one can be dropped", (t) => {
  const claims = Array.from({ length: 1000 }, (_, index) => {
    const [group, id] = [
      shortHash(`${index}`).padEnd(48, 'x'),
      (salt) => ['a', 'b', 'c', 'd'].map((it) => shortHash(it + salt)).join(''),
    ];
    const labels = {
      'karmada.io/managed': 'true',
      'work.karmada.io/permanent-id': id(index),
      'clusterresourcebinding.karmada.io/permanent-id': id(''),
    };
    return {
      group,
      labels,
      annotations: { 'work.karmada.io/namespace': `karmada-es-${group}` },
      wanted: { digest: 'd', generation: 1 },
    };
  });
  const object = { metadata: withClaims({}, { claims }) };
  t.true(JSON.stringify(object.metadata.annotations).length < 128 * 2 ** 10);
  const { metadata } = withoutClaim(object, claims[0].group);
  t.deepEqual(sharedClaimsOf(metadata).claims, claims.slice(1));
  t.false(claimLabelOf(claims[0].group) in metadata.labels);
  t.deepEqual(sharedClaimsOf({ annotations: { 'edgegroups.dev/claims': 'damaged' } }), { claims: [] });
});

test('claims that the first release stored can still be read', (t) => {
  const metadata = {
    labels: { 'claim.edgegroups.dev/beijing': 'true' },
    annotations: {
      'edgegroups.dev/claims':
        'H4sIAAAAAAAAAxXKOw6AIBAFwLu8mmjPVYzFQwhZhcXwqQh3N049E1ei5AZ7TMRaxgsLF+QWjTBIdCE12ImHNdNzk7JnKmPwsOh1BCwDqpbOLkX/u9a5PgpcdbNYAAAA',
    },
  };
  t.deepEqual(sharedProjector({ metadata }, SHARED)('beijing'), {
    metadata: { labels: { 'karmada.io/managed': 'true' } },
  });
  t.is(sharedProjector({ metadata }, SHARED)('hangzhou'), undefined);
});
