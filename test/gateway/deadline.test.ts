// A host whose connections have gone silent, behind a relay.
import { drive } from '../../bench/measure.js';
import { durationMsIn } from '../../src/gateway/wire/query.js';
import { registerHost } from '../harness/bare-karmada.js';
import { eventually } from '../harness/eventually.js';
import { Lab } from '../harness/lab.js';
import { namespace } from '../harness/manifests.js';
import { testWith } from '../harness/real-test.js';
import { Relay } from '../harness/relay.js';
import { freePort } from '../harness/sandbox.js';
import { addGroup, namesIn, openWatch, post, rawCall } from './fixture.js';

const test = testWith('kubectl');
const MAPS = '/api/v1/namespaces/shop/configmaps';
let lab: Lab;

test.after.always(() => lab?.stop());

test('a timeout is read as Go writes it', (t) => {
  const texts = ['32s', '1m0s', '1.5s', '500ms', '1h2m', '0s', '', '32', '-1s', '2s later'];
  t.deepEqual(
    texts.map((timeout) => durationMsIn(new URLSearchParams({ timeout }), 'timeout')),
    [32_000, 60_000, 1500, 500, 3_720_000, 0, undefined, undefined, undefined, undefined],
  );
});

test('a write to a silent host gets 503 before its caller gives up, and the next one works', async (t) => {
  lab = await Lab.bare({ service: false });
  const port = await freePort();
  const relay = await Relay.start(lab.sandbox, port, () => [
    { host: '127.0.0.1', port: Number(new URL(lab.host.url).port) },
  ]);
  await registerHost(lab.karmada, 'edge', `https://127.0.0.1:${port}`, lab.hostToken);
  lab.service = await lab.startService();
  const beijing = await addGroup(lab, 'beijing');
  await post(beijing, '/api/v1/namespaces', namespace('shop'));
  const create = (name: string, timeout: string) =>
    rawCall(lab, `/groups/beijing${MAPS}?timeout=${timeout}`, {
      method: 'POST',
      body: JSON.stringify({ metadata: { name } }),
    });
  await drive(4, 4, () => beijing.read(MAPS));

  relay.silence();
  const { code, text } = await create('lost', '2s');
  t.deepEqual([code, JSON.parse(text).message], [503, 'the host did not answer in time']);
  t.is((await create('next', '32s')).code, 201);
  t.deepEqual(namesIn(await beijing.read(MAPS)), ['shop/next']);

  const watch = await openWatch(beijing, MAPS, { timeout: '1000h' });
  await eventually('the watch to go on', () => watch.summary().includes('ADDED next'));
  watch.close();
});
