import test from 'ava';
import { formatKindAndName, workloadReportsOf } from '../../src/cli/describe/workloads.js';

const work = (apiVersion: string, kind: string, name: string) => ({
  metadata: { name },
  spec: { workload: { manifests: [{ apiVersion, kind, metadata: { namespace: 'shop', name } }] } },
});
const pod = (kind: string, name: string, { labels = {}, controller = true } = {}) => ({
  metadata: {
    namespace: 'shop',
    name: 'pod',
    labels,
    ownerReferences: [{ apiVersion: '', uid: '', kind, name, controller }],
  },
  spec: { nodeName: 'a', containers: [] },
});
const HASHED = { labels: { 'pod-template-hash': 'abc' } };
const WORKS = [work('batch/v1', 'CronJob', 'backup'), work('batch/v1', 'Job', 'backup-once')];

for (const [title, given, expected] of [
  [
    'a ReplicaSet with a template hash counts as its Deployment',
    pod('ReplicaSet', 'web-abc', HASHED),
    'Deployment shop/web',
  ],
  ['a ReplicaSet without one stands alone', pod('ReplicaSet', 'web-abc'), 'ReplicaSet shop/web-abc'],
  ['a Job counts as the CronJob that Karmada sent', pod('Job', 'backup-123'), 'CronJob shop/backup'],
  ['a Job that Karmada sent stands alone', pod('Job', 'backup-once'), 'Job shop/backup-once'],
  ['a Job without such a CronJob stands alone', pod('Job', 'other-123'), 'Job shop/other-123'],
  [
    'a pod without a controller stands alone',
    pod('Job', 'backup-123', { controller: false }),
    'Pod shop/pod',
  ],
] as const) {
  test(title, (t) => {
    const withPod = workloadReportsOf(WORKS, [given]).filter(({ nodes }) => nodes.includes('a'));
    t.deepEqual(withPod.map(formatKindAndName), [expected]);
  });
}
