// Server CPU for each hook call, against bare express that only parses the body and answers `{}`.
// Each runs in its own process behind the same HTTPS server, and gets the same bodies from 8 callers
// on kept-alive connections. After a warm-up they alternate, so that noise affects both equally.
// "recorded mix" is every call in test/fixtures/interpreter.jsonl. A merge has one status for each
// group, a tenth of them not ready, and a template without status, so that each answer is a full patch.
import { Agent, request } from 'node:https';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import _ from 'lodash';
import { freePort, Sandbox } from '../test/harness/sandbox.js';
import { envelope, itemOf, recorded, requestFor } from '../test/interpreter/calls.js';
import {
  completedJob,
  deploymentWith,
  failedJob,
  groupName,
  member,
  pods,
  template,
  type Kind,
} from '../test/interpreter/workloads.js';
import { cpuSeconds, drive, percentile } from './measure.js';

const CALLERS = 8;
const ROUNDS = 5;

const MEMBERS = {
  Deployment: (isReady) => deploymentWith(2, isReady ? 2 : 0),
  StatefulSet: (isReady) =>
    member(
      'StatefulSet',
      { replicas: 2 },
      { ...pods(2, isReady ? 2 : 0), currentRevision: 'web-5d4f8c7b9', updateRevision: 'web-5d4f8c7b9' },
    ),
  Job: (isReady) => (isReady ? completedJob(2) : failedJob(2)),
  Service: (isReady, index) =>
    member(
      'Service',
      { type: 'LoadBalancer', clusterIP: `10.96.${index >> 8}.${index & 255}` },
      {
        loadBalancer: isReady
          ? { ingress: [{ ip: `10.7.${index >> 8}.${index & 255}`, ipMode: 'VIP' }] }
          : {},
      },
    ),
};

function aggregateCall(kind: Kind, groups: number) {
  const aggregatedStatus = _.times(groups, (index) =>
    itemOf(groupName(index), MEMBERS[kind](index % 10 > 0, index)),
  );
  const object = template(kind, kind === 'Service' ? { type: 'LoadBalancer' } : {});
  const calls = Math.ceil(150_000 / (groups + 50));
  return {
    name: `${kind}, ${groups} groups`,
    calls,
    requests: [requestFor('AggregateStatus', object, { aggregatedStatus })],
  };
}

async function startServer(sandbox: Sandbox, handler: string) {
  const port = await freePort();
  const command = [process.execPath, join(import.meta.dirname, 'interpreter-server.js')];
  const daemon = sandbox.start(handler, command, { handler, port, certs: sandbox.certDir });
  const agent = new Agent({ keepAlive: true, ca: sandbox.ca.cert });
  const options = { agent, port, host: '127.0.0.1', path: '/interpret', method: 'POST' };
  const post = (body: Buffer) =>
    new Promise<string>((resolve, reject) =>
      request({ ...options, headers: { 'content-type': 'application/json' } }, (it) => resolve(text(it)))
        .on('error', reject)
        .end(body),
    );
  await daemon.until(() => post(Buffer.from(envelope(recorded[0].request))));

  return async (bodies: Buffer[], calls: number) => {
    const before = cpuSeconds(daemon.pid);
    const times = await drive(calls, CALLERS, async (index) => {
      const reply = await post(bodies[index % bodies.length]);
      if (reply !== '{}' && !reply.includes('"successful":true')) throw new Error(reply);
    });
    return { micros: ((cpuSeconds(daemon.pid) - before) * 1e6) / calls, times };
  };
}

export default async function () {
  const sandbox = await Sandbox.create();
  try {
    const [bare, ours] = [await startServer(sandbox, 'bare'), await startServer(sandbox, 'edgegroups')];
    const loads = [
      { name: 'recorded mix', calls: 8000, requests: recorded.map((it) => it.request) },
      ...[50, 500, 5000].map((groups) => aggregateCall('Deployment', groups)),
      ...(['StatefulSet', 'Job', 'Service'] as const).map((kind) => aggregateCall(kind, 500)),
    ];
    const rows = {};
    for (const { name, calls, requests } of loads) {
      const bodies = requests.map((it) => Buffer.from(envelope(it)));
      const rounds = [];
      for (let round = 0; round <= ROUNDS; round++)
        rounds.push({ bare: await bare(bodies, calls), ours: await ours(bodies, calls) });
      const [bareMicros, micros] = ['bare', 'ours'].map((side) =>
        _.meanBy(rounds.slice(1), (it) => it[side].micros),
      );
      rows[name] = {
        'body KiB': _.round(_.meanBy(bodies, 'length') / 1024),
        'express CPU µs': _.round(bareMicros),
        'edgegroups CPU µs': _.round(micros),
        ratio: _.round(micros / bareMicros, 2),
        'p99 ms': _.round(
          percentile(
            rounds.slice(1).flatMap((it) => it.ours.times),
            99,
          ),
          1,
        ),
      };
    }
    console.table(rows);
  } finally {
    await sandbox.stop();
  }
}
