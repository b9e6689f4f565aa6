// The ports and the process, on the bundled snapshot.
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { connect as connectTcp } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { connect } from 'node:tls';
import test from 'ava';
import { createAuthority, writeCertDir } from '../../src/cli/x509.js';
import { sleep } from '../../src/util/waiting.js';
import { eventually, settlesTo } from '../harness/eventually.js';
import { Sandbox } from '../harness/sandbox.js';
import { edgegroups, Service } from '../harness/service.js';

const SNAPSHOT = 'examples/demo/fleet.yaml';
const BODY = JSON.stringify({
  apiVersion: 'config.karmada.io/v1alpha1',
  kind: 'ResourceInterpreterContext',
  request: {
    uid: 'u',
    kind: { group: 'apps', version: 'v1', kind: 'Deployment' },
    name: 'a',
    operation: 'InterpretHealth',
    object: { apiVersion: 'apps/v1', kind: 'Deployment', metadata: { name: 'a' }, spec: {} },
  },
});
const head = (connection = 'close') =>
  `POST /interpret HTTP/1.1\r\nhost: a\r\nconnection: ${connection}\r\ncontent-type: application/json\r\ncontent-length: ${BODY.length}\r\n\r\n`;
let sandbox: Sandbox;
let service: Service;

const start = (name: string, flags = {}) =>
  Service.start(sandbox, { name, flags: { snapshot: SNAPSHOT, ...flags } });

async function dial(port: number, identity = {}) {
  const socket = connect({ host: '127.0.0.1', port, ca: sandbox.ca.cert, ...identity });
  await once(socket, 'secureConnect');
  return socket;
}

async function answerTo(sent: string, { ports } = service) {
  const socket = await dial(ports.webhook);
  socket.write(sent);
  return text(socket);
}

test.before(async () => {
  sandbox = await Sandbox.create();
  service = await start('shared');
});
test.after.always(() => sandbox?.stop());

test('a client that stops in its headers or its body gets 408, and the next call works', async (t) => {
  const [inHeaders, inBody] = await Promise.all([
    answerTo('POST /interpret HTTP/1.1\r\nho'),
    answerTo(`${head()}{`),
  ]);
  t.regex(inHeaders, /^HTTP\/1.1 408/);
  t.regex(inBody, /^HTTP\/1.1 408[^]*body stopped/);
  t.regex(await answerTo(head() + BODY), /"healthy":false/);
});

test('a slow body that keeps coming is answered', async (t) => {
  const socket = await dial(service.ports.webhook);
  socket.write(head());
  for (const piece of BODY.match(/.{1,10}/g)) await sleep(100).then(() => socket.write(piece));
  t.regex(await text(socket), /"healthy":false/);
});

test('a client that never shakes hands is dropped', async (t) => {
  for (const port of [service.ports.webhook, service.ports.estimator])
    t.is(await text(connectTcp(port, '127.0.0.1')), '');
});

test('the estimator drops a client with no certificate, or one from another CA', async (t) => {
  const stranger = await (await createAuthority('other')).issue('CN=stranger');
  // An HTTP/2 server speaks first, with its settings.
  const hears = async (identity) => {
    const socket = await dial(service.ports.estimator, { ...identity, ALPNProtocols: ['h2'] });
    const heard = await new Promise((resolve) =>
      socket
        .on('data', () => resolve(true))
        .on('error', () => {})
        .on('close', () => resolve(false)),
    );
    socket.destroy();
    return heard;
  };
  t.deepEqual([await hears({}), await hears(stranger), await hears(sandbox.admin)], [false, false, true]);
});

test('certificates reload without a restart, and the last good pair outlives a bad one', async (t) => {
  const dir = await sandbox.newCertDir('rotating');
  const rotating = await start('rotating', { 'cert-dir': dir });
  const served = () =>
    Promise.all(
      [rotating.ports.webhook, rotating.ports.estimator].map(async (port) => {
        const socket = await dial(port, sandbox.admin);
        const { CN } = socket.getPeerCertificate().subject;
        socket.destroy();
        return CN;
      }),
    );
  await writeCertDir(dir, sandbox.ca.cert, await sandbox.ca.issue('CN=second'));
  await settlesTo(t, served, ['second', 'second']);

  const third = await sandbox.ca.issue('CN=third');
  const failures = () => rotating.metric('edgegroups_certificate_reload_failures_total');
  const before = await failures();
  writeFileSync(join(dir, 'tls.crt'), third.cert);
  await eventually('the mismatch to be counted', async () => (await failures()) > before);
  t.deepEqual(await served(), ['second', 'second']);
  writeFileSync(join(dir, 'tls.key'), third.key);
  await settlesTo(t, served, ['third', 'third']);
});

test('SIGTERM fails readiness, answers the call under way, and exits with 0', async (t) => {
  const draining = await start('draining');
  const socket = await dial(draining.ports.webhook);
  const pieces = [...BODY];
  socket.write(head('keep-alive'));
  const trickle = setInterval(() => socket.write(pieces.shift()), 300);
  await eventually('the call to begin', () => pieces.length < BODY.length);
  const exit = draining.daemon.stop('SIGTERM');
  await settlesTo(t, async () => (await draining.probe('/readyz')).status, 503);
  clearInterval(trickle);
  socket.write(pieces.join(''));
  t.regex(await text(socket), /"healthy":false/);
  t.is(await exit, 0);
});

test('each command has help with examples, and --version prints the version', async (t) => {
  const commands = [
    ...(await edgegroups(['--help'])).stdout.split('Commands:')[1].matchAll(/^ {2}(\w+)/gm),
  ].map((it) => it[1]);
  t.deepEqual(commands.sort(), [
    'credentials',
    'demo',
    'describe',
    'doctor',
    'estimate',
    'help',
    'serve',
    'uninstall',
  ]);
  for (const name of commands.filter((it) => it !== 'help'))
    t.regex((await edgegroups([name, '--help'])).stdout, /Examples:\n {2}\w/);
  t.regex((await edgegroups(['--version'])).stdout, /^\d+\.\d+\.\d+\n$/);
});

test('a mistake gets one line that names it', async (t) => {
  const broken = await sandbox.newCertDir('broken');
  writeFileSync(join(broken, 'tls.key'), 'not a key');
  const serve = [
    'serve',
    '--bind-address=127.0.0.1',
    '--metrics-port=0',
    '--webhook-port=0',
    '--estimator-port=0',
  ];
  const good = [...serve, `--cert-dir=${sandbox.certDir}`];
  for (const [args, message] of [
    [[...serve, `--cert-dir=${broken}`], /broken\/tls.key: /],
    [[...serve, `--cert-dir=${sandbox.path('absent')}`], /absent\/tls.crt/],
    [[...good, '--gateway-port=many'], /--gateway-port.*Not a port/],
    [[...good, '--kubeconfig=absent.conf'], /absent.conf: ENOENT/],
    [[...good, '--advertise-host=https://a:1'], /--advertise-host.*name or an IPv4 address/],
    [[...good, '--advertise-host=::1'], /--advertise-host.*name or an IPv4 address/],
    [[...good, '--advertise-host=a', '--hosts=a b c'], /--hosts.*not a label selector/],
    [[...good, '--snapshot=absent.yaml'], /absent.yaml/],
    [[...good, `--snapshot=${SNAPSHOT}`, `--webhook-port=${service.ports.webhook}`], /EADDRINUSE/],
    [['doctor', `--kubeconfig=${sandbox.write('bad.conf', 'a: [')}`], /bad.conf: /],
  ] as const) {
    const { code, stderr } = await edgegroups([...args]);
    t.is(code, 1);
    t.regex(stderr, /^error: .*\n$/);
    t.regex(stderr, message);
  }
});

test('the demo prints estimates and a merged status', async (t) => {
  const { code, stdout } = await edgegroups(['demo']);
  t.is(code, 0);
  t.regex(stdout, /^beijing +24 +3 +0$/m);
  t.regex(stdout, /^hangzhou +8 +1 +0$/m);
  t.regex(stdout, /^Available +True/m);
});
