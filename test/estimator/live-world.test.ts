import test from 'ava';
import { followFleet } from '../../src/estimator/live-world.js';
import { nodeGroup } from '../harness/manifests.js';

test('a host is trusted from its first list until it has been silent for two minutes', (t) => {
  let ageMs = Infinity;
  const sinks = [];
  const source = { subscribe: (_of, sink) => (sinks.push(sink), { ageMs: () => ageMs }) };
  const groups = new Map(
    [nodeGroup('g'), nodeGroup('pull', { syncMode: 'Pull' }), nodeGroup('far', { cluster: 'other' })].map(
      (it) => [it.metadata.name, it],
    ),
  );
  const { clusterOf, summaryOf } = followFleet({
    groups: Object.assign(groups, { synced: true }),
    perHost(start) {
      const index = start({ source, signal: new AbortController().signal });
      return (name: string) => (name === 'edge' ? index : undefined);
    },
  } as never);
  t.deepEqual([clusterOf('g'), summaryOf('edge', 'g')], ['not_synced', undefined]);
  for (const sink of sinks) sink.listEnded('1');
  ageMs = 119_000;
  t.like(clusterOf('g'), { group: 'g' });
  t.deepEqual([clusterOf('pull'), clusterOf('far')], ['unknown_cluster', 'unknown_cluster']);
  ageMs = 121_000;
  t.is(clusterOf('g'), 'stale');
});
