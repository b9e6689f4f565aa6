import test from 'ava';
import fc from 'fast-check';
import { Membership } from '../../src/groups/membership.js';
import { matchesSelector } from '../../src/kube/selectors.js';

const NODES = [
  { name: 'a', labels: { site: 'x', gpu: 'yes' }, annotations: { rack: '1' } },
  { name: 'b', labels: { site: 'x', 'group.edgegroups.dev/g': 'true' } },
  { name: 'c', labels: { site: 'y', gpu: 'yes' }, annotations: { rack: '1' } },
];
const SITE_X = { matchLabels: { site: 'x' } };

function membershipOf(groups) {
  const membership = new Membership();
  NODES.forEach((node) => membership.setNode(node));
  for (const [name, spec] of Object.entries<object>({ gpu: { nodeNames: ['a', 'c'] }, ...groups }))
    membership.setGroup(name, { cluster: 'edge', ...spec });
  return membership;
}

for (const [title, spec, nodes] of [
  ['a selector', { nodeSelector: SITE_X }, 'ab'],
  ['an empty selector matches all', { nodeSelector: {} }, 'abc'],
  ['no selector matches none', {}, ''],
  ['names add to the selector', { nodeSelector: SITE_X, nodeNames: ['c', 'absent'] }, 'abc'],
  ['annotations narrow the selector', { nodeSelector: SITE_X, nodeAnnotations: { rack: '1' } }, 'a'],
  ['annotations do not narrow names', { nodeNames: ['b'], nodeAnnotations: { rack: '2' } }, 'b'],
  ['annotations alone', { nodeAnnotations: { rack: '1' } }, 'ac'],
  ['within narrows selector and names', { nodeSelector: SITE_X, nodeNames: ['b'], within: ['gpu'] }, 'a'],
  ['within alone', { within: ['gpu'] }, 'ac'],
  ['within and a list that is empty', { nodeNames: [], within: ['gpu'] }, ''],
] as const) {
  test(title, (t) => t.is([...membershipOf({ g: spec }).nodesOf('g')].sort().join(''), nodes));
}

test('a cycle or a missing group is reported, and the group keeps the nodes that carry its label', (t) => {
  const membership = membershipOf({ g: { within: ['h'] }, h: { within: ['g'] }, i: { within: ['gone'] } });
  t.is(membership.problemOf('g'), 'within forms a cycle: g -> h -> g');
  t.is(membership.problemOf('i'), 'i is within gone, which is not a group of this host');
  t.deepEqual([...membership.nodesOf('g')], ['b']);
  membership.setGroup('h', { cluster: 'edge', within: ['gpu'] });
  t.is(membership.problemOf('g'), undefined);
  t.deepEqual(membership.ancestorsOf('g'), ['gpu', 'h']);
  t.deepEqual([...membership.nodesOf('g')].sort(), ['a', 'c']);
});

test('a change of a node evaluates only the groups that could match it', (t) => {
  const membership = new Membership();
  for (let i = 0; i < 1000; i++)
    membership.setGroup(`g${i}`, { cluster: 'edge', nodeSelector: { matchLabels: { site: `${i}` } } });
  let reads = 0;
  const labels = new Proxy({ site: '7' }, { get: (target, key) => (reads++, target[key]) });
  membership.setNode({ name: 'n', labels });
  t.deepEqual([...membership.groupsOf('n')], ['g7']);
  t.true(reads < 5);
});

test('after any series of changes the membership equals one computed from scratch', (t) => {
  const [groupNames, nodeNames] = [
    ['g', 'h', 'i', 'j'],
    ['a', 'b', 'c'],
  ];
  const [key, value] = [fc.constantFrom('k', 'constructor'), fc.constantFrom('1', '2')];
  const expression = fc.record({
    key,
    operator: fc.constantFrom('In', 'NotIn', 'Exists'),
    values: fc.array(value),
  });
  const spec = fc.record({
    nodeSelector: fc.record({ matchExpressions: fc.array(expression, { maxLength: 2 }) }),
    nodeNames: fc.subarray(nodeNames),
    within: fc.subarray(groupNames, { maxLength: 2 }),
  });
  const labels = fc.dictionary(
    fc.oneof(key, fc.constant('group.edgegroups.dev/g')),
    fc.oneof(value, fc.constant('true')),
  );
  const change = fc.oneof(
    fc.tuple(fc.constantFrom(...groupNames), fc.option(spec)),
    fc.tuple(fc.constantFrom(...nodeNames), fc.option(labels)),
  );
  const property = fc.property(fc.array(change, { maxLength: 30, size: 'max' }), (changes) => {
    const [membership, state] = [new Membership(), new Map()];
    for (const [name, it] of changes) {
      state.set(name, it);
      if (groupNames.includes(name)) membership[it ? 'setGroup' : 'deleteGroup'](name, it as never);
      else if (it) membership.setNode({ name, labels: it as never });
      else membership.deleteNode(name);
    }
    const resolves = (group, path = []) =>
      !path.includes(group) && state.get(group)?.within.every((it) => resolves(it, [...path, group]));
    const has = (group, node) => {
      const { nodeSelector, nodeNames, within } = state.get(group);
      if (!resolves(group)) return state.get(node)[`group.edgegroups.dev/${group}`] === 'true';
      const chosen = nodeNames.includes(node) || matchesSelector(state.get(node), nodeSelector);
      return chosen && within.every((it) => has(it, node));
    };
    return groupNames.every((group) => {
      const expected = nodeNames.filter((node) => state.get(group) && state.get(node) && has(group, node));
      return [...membership.nodesOf(group)].sort().join() === expected.join();
    });
  });
  t.notThrows(() => fc.assert(property, { seed: 6, numRuns: 500 }));
});
