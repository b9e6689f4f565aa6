import test from 'ava';
import { indexFleet } from '../../src/estimator/live-clusters.js';
import { nodeGroup } from '../harness/manifests.js';

test("a host's index is used from its first list until it is two minutes out of date", (t) => {
  let ageMs = Infinity;
  const handlers = [];
  const source = { subscribe: (_of, handler) => (handlers.push(handler), { ageMs: () => ageMs }) };
  const groups = new Map(
    [nodeGroup('g'), nodeGroup('pull', { syncMode: 'Pull' }), nodeGroup('far', { cluster: 'other' })].map(
      (it) => [it.metadata.name, it],
    ),
  );
  const { clusterOf, summaryOf } = indexFleet({
    groups: Object.assign(groups, { synced: true }),
    perHost(start) {
      const index = start({ source, signal: new AbortController().signal });
      return (name: string) => (name === 'edge' ? index : undefined);
    },
  } as never);
  t.deepEqual([clusterOf('g'), summaryOf('edge', 'g')], ['not_synced', undefined]);
  for (const handler of handlers) handler.listEnded('1');
  ageMs = 119_000;
  t.like(clusterOf('g'), { group: 'g' });
  t.deepEqual([clusterOf('pull'), clusterOf('far')], ['unknown_cluster', 'unknown_cluster']);
  ageMs = 121_000;
  t.is(clusterOf('g'), 'stale');
});
