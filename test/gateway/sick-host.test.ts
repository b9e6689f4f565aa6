// A host that hangs, throttles, or holds a great deal that is no group's.
import { drive } from '../../bench/measure.js';
import { resource } from '../../src/kube/resources.js';
import { sleep } from '../../src/util/waiting.js';
import { GROUPS, reasonOf } from '../controller/support.js';
import type { Api } from '../harness/api.js';
import { eventually, settlesTo } from '../harness/eventually.js';
import { Lab } from '../harness/lab.js';
import { configMap, namespace } from '../harness/manifests.js';
import { testWith } from '../harness/real-test.js';
import { throttle } from '../harness/throttle.js';
import { addGroup, namesIn, post, rawCall } from './fixture.js';

const test = testWith();
const MAPS = '/api/v1/namespaces/shop/configmaps';
let lab: Lab;
let beijing: Api;

test.before(async () => {
  lab = await Lab.bare();
  beijing = await addGroup(lab, 'beijing');
  await post(beijing, '/api/v1/namespaces', namespace('shop'));
});
test.after.always(() => lab?.stop());

const call = (path: string, options = {}) => rawCall(lab, `/groups/beijing${path}`, options);
const reason = () => reasonOf(lab.karmada, `${GROUPS}/beijing`);

for (const part of ['apiServer', 'etcd'] as const) {
  test.serial(
    `while the host's ${part} hangs, calls get 503 without waiting for their own timeout`,
    async (t) => {
      const create = (name: string) =>
        call(`${MAPS}?timeout=1h`, {
          method: 'POST',
          body: JSON.stringify({ metadata: { name: name.toLowerCase() } }),
        });
      lab.host[part].child.kill('SIGSTOP');
      try {
        const first = await create(`during-${part}`);
        t.deepEqual([first.code, JSON.parse(first.text).details], [503, undefined]);
        t.regex(first.text, /the group's host is down/);
        t.is((await call('/readyz')).code, 503);
        await settlesTo(t, reason, 'HostUnreachable');
      } finally {
        lab.host[part].child.kill('SIGCONT');
      }
      await settlesTo(t, async () => (await create(`after-${part}`)).code, 201, 5);
    },
  );
}

test.serial(
  "one caller's short timeout does not fail another's call that shares its access review",
  async (t) => {
    const token = await lab.host.tokenFor('fresh', 'cluster-admin');
    lab.host.apiServer.child.kill('SIGSTOP');
    const [impatient, ...patient] = [`${MAPS}?timeout=500ms`, MAPS, '/apis?timeout=32s'].map((path, i) =>
      sleep(i * 100).then(() => call(path, { token })),
    );
    const { code } = await impatient.finally(() => lab.host.apiServer.child.kill('SIGCONT'));
    t.deepEqual([code, ...(await Promise.all(patient)).map((it) => it.code)], [503, 200, 200]);
  },
);

test.serial('large objects that are no group’s fail no list', async (t) => {
  // JSON writes each of these characters as six, so one page of them is longer than a string can be.
  const data = { text: '\u0001'.repeat(500_000) };
  await lab.host.apply(namespace('bulk'));
  const maps = resource('v1', 'ConfigMap', 'configmaps');
  await drive(185, 2, (i) => lab.host.client.create(maps, configMap('bulk', `map-${i}`, data)));
  const listed = await eventually('the list', () =>
    beijing.read('/api/v1/configmaps?fieldSelector=metadata.name=after-etcd'),
  );
  t.deepEqual(namesIn(listed), ['shop/after-etcd']);
  t.true((await lab.service.metric('nodejs_heap_size_used_bytes')) < 300 * 2 ** 20);
});

test.serial(
  'while the host throttles, health checks and discovery pass, and other calls get 429 with Retry-After',
  async (t) => {
    const discovery = await call('/apis');
    t.teardown(await throttle(lab));
    // Past the time for which access reviews and documents are cached.
    await sleep(2500);
    const { code, retryAfter } = await call(MAPS);
    t.deepEqual([code, Number(retryAfter) > 0], [429, true]);
    t.is((await call('/readyz')).code, 200);
    t.deepEqual(await call('/apis'), discovery);
    t.not(await reason(), 'HostUnreachable');
  },
);
