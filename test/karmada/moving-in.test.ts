// Runs the shell commands of docs/moving-in.md as they stand.
import { readFileSync, symlinkSync } from 'node:fs';
import { resolve } from 'node:path';
import test from 'ava';
import { eventually, settlesTo } from '../harness/eventually.js';
import { Lab } from '../harness/lab.js';
import { deployment, namespace } from '../harness/manifests.js';
import { playKubelets } from '../harness/nodes.js';
import { program } from '../harness/programs.js';
import { output } from '../harness/sandbox.js';
import { addSites, podsOn, untilSchedulable } from './sites.js';

const [MOVE_IN, ROLL_BACK] = [
  ...readFileSync('docs/moving-in.md', 'utf8').matchAll(/```sh\n([^`]+)```/g),
].map((it) => it[1]);
let lab: Lab;

function follow(commands: string) {
  const define = ({ kubeconfig }, name: string) =>
    `${name}() { ${program('kubectl')} --kubeconfig ${kubeconfig} "$@"; }`;
  const script = [define(lab.host, 'host'), define(lab.karmada, 'karmada'), commands].join('\n');
  return output('bash', ['-ec', script], { cwd: lab.sandbox.dir });
}

async function userOfVolume() {
  const { spec, status } = await lab.host.get('pv', 'data');
  const running = (await podsOn(lab.host)).filter((pod) => pod.status.phase === 'Running');
  return [
    status.phase,
    `${spec.claimRef.namespace}/${spec.claimRef.name}`,
    ...running.map((pod) => pod.metadata.namespace),
  ];
}

test.before(async () => {
  lab = await Lab.withKarmada();
  await addSites(lab);
  playKubelets(lab.host);
  symlinkSync(resolve('examples'), lab.sandbox.path('examples'));
  const size = { storage: '1Gi' };
  const accessModes = ['ReadWriteOnce'];
  const volumes = [{ name: 'data', persistentVolumeClaim: { claimName: 'stock-beijing' } }];
  await lab.host.apply(
    namespace('shop'),
    {
      apiVersion: 'v1',
      kind: 'PersistentVolume',
      metadata: { name: 'data' },
      spec: { accessModes, capacity: size, hostPath: { path: '/mnt/data' } },
    },
    {
      apiVersion: 'v1',
      kind: 'PersistentVolumeClaim',
      metadata: { namespace: 'shop', name: 'stock-beijing' },
      spec: { accessModes, resources: { requests: size } },
    },
    deployment('shop', 'stock-beijing', { podSpec: { nodeSelector: { location: 'beijing' }, volumes } }),
  );
  await lab.karmada.apply(namespace('shop'));
  await lab.karmada.kubectl('apply', '-f', 'examples/groups.yaml');
  await untilSchedulable(lab, ['beijing', 'hangzhou']);
  await eventually('the old copy', async () => (await userOfVolume()).length === 3);
});
test.after.always(() => lab?.stop());

test('a volume moves to the group’s copy', async (t) => {
  await follow(MOVE_IN);
  await settlesTo(t, userOfVolume, ['Bound', 'beijing--shop/stock', 'beijing--shop']);
});

test('and back', async (t) => {
  await follow(`VOLUME=data\nkarmada delete -n shop deployment/stock\n${ROLL_BACK}`);
  await settlesTo(t, userOfVolume, ['Bound', 'shop/stock-beijing', 'shop']);
});
