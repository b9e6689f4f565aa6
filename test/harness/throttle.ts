import { request } from 'node:https';
import { Api } from './api.js';
import { eventually } from './eventually.js';
import type { Lab } from './lab.js';

const MAPS = '/api/v1/namespaces/default/configmaps';
const FLOW_CONTROL = { apiVersion: 'flowcontrol.apiserver.k8s.io/v1', metadata: { name: 'throttled' } };

/** Has API Priority and Fairness reject every service account's requests, Karmada's too. Returns how to end that. */
export async function throttle({ host, hostToken, sandbox }: Lab) {
  const limited = {
    nominalConcurrencyShares: 0,
    borrowingLimitPercent: 0,
    limitResponse: { type: 'Reject' },
  };
  const rule = {
    subjects: [{ kind: 'Group', group: { name: 'system:serviceaccounts' } }],
    resourceRules: [
      { verbs: ['*'], apiGroups: ['*'], resources: ['*'], clusterScope: true, namespaces: ['*'] },
    ],
    nonResourceRules: [{ verbs: ['*'], nonResourceURLs: ['*'] }],
  };
  await host.apply(
    { ...FLOW_CONTROL, kind: 'PriorityLevelConfiguration', spec: { type: 'Limited', limited } },
    {
      ...FLOW_CONTROL,
      kind: 'FlowSchema',
      spec: { priorityLevelConfiguration: FLOW_CONTROL.metadata, matchingPrecedence: 100, rules: [rule] },
    },
  );
  // A level with no share still runs one request at a time. These take that seat, with a body that never ends.
  const held = [];
  const holder = setInterval(() => {
    const options = {
      method: 'POST',
      ca: sandbox.ca.cert,
      agent: false,
      headers: { authorization: `Bearer ${hostToken}` },
    };
    const outgoing = request(host.url + MAPS, options).on('error', () => {});
    outgoing.on('response', () => outgoing.destroy()).write('{');
    held.push(outgoing);
  }, 500);
  const release = () => {
    clearInterval(holder);
    for (const outgoing of held) outgoing.destroy();
  };
  sandbox.onStop(release);
  const asKarmada = new Api(sandbox, 'throttled', host.url, { token: hostToken });
  await eventually('the host to throttle', () =>
    asKarmada.read(MAPS).then(
      () => false,
      ({ code }) => code === 429,
    ),
  );
  return release;
}
