// A real API server must accept what the hooks produce, and store it unchanged. Otherwise Karmada writes in a loop.
import fc from 'fast-check';
import _ from 'lodash';
import { pathOf, resource } from '../../src/kube/resources.js';
import { ControlPlane } from '../harness/control-plane.js';
import { podTemplate } from '../harness/manifests.js';
import { testWith } from '../harness/real-test.js';
import { Sandbox } from '../harness/sandbox.js';
import { callHandler, LATER, merge, requestFor, retain } from './calls.js';
import { scenarioOf } from './scenarios.js';
import { KIND_NAMES, template } from './workloads.js';

const test = testWith();
let sandbox: Sandbox;
let api: ControlPlane;

test.before(async () => {
  sandbox = await Sandbox.create();
  api = await ControlPlane.start(sandbox, 'api');
});
test.after.always(() => sandbox?.stop());

function write(method: string, body, address = {}) {
  const { apiVersion, kind } = body;
  const path = pathOf(resource(apiVersion, kind, `${kind.toLowerCase()}s`), {
    namespace: 'default',
    ...address,
  });
  return api.client.json<ReturnType<typeof JSON.parse>>({ method, path, body });
}
const create = (object) => write('POST', { ...object, metadata: { name: _.uniqueId('web-') } });
const update = (object, subresource?: string) =>
  write('PUT', object, { name: object.metadata.name, subresource });

for (const kind of KIND_NAMES) {
  test(`${kind}: every merged status is accepted, and stored as it is`, async (t) => {
    const property = fc.asyncProperty(scenarioOf(kind), async ({ object, steps }) => {
      let stored = await create(object);
      for (const aggregatedStatus of steps) {
        const merged = merge(stored, aggregatedStatus);
        stored = await update(merged, 'status');
        t.deepEqual(stored.status, merged.status);
        t.deepEqual(callHandler(requestFor('AggregateStatus', stored, { aggregatedStatus }), LATER), {});
      }
    });
    await fc.assert(property, { seed: 4, numRuns: kind === 'Job' ? 150 : 40 });
  });
}

const jobPods = (spec) => podTemplate('web', { restartPolicy: 'Never', ...spec });
const zone = { nodeSelectorTerms: [{ matchExpressions: [{ key: 'zone', operator: 'Exists' }] }] };
const affinity = { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: zone } };
const LOCAL = { type: 'LoadBalancer', externalTrafficPolicy: 'Local' };

for (const [what, kind, before, after, expected] of [
  [
    'completions divided again',
    'Job',
    { completions: 6 },
    { parallelism: 5 },
    { completions: 6, parallelism: 5 },
  ],
  [
    'a changed pod template',
    'Job',
    {},
    { template: jobPods({ hostname: 'h' }), suspend: true },
    { suspend: true },
  ],
  [
    'an elastic Job that grows',
    'Job',
    { completionMode: 'Indexed' },
    { completionMode: 'Indexed', parallelism: 9, completions: 9 },
    { completions: 9 },
  ],
  [
    'a node affinity added before the start',
    'Job',
    { suspend: true },
    { template: jobPods({ affinity }) },
    { template: { spec: { affinity } } },
  ],
  [
    'a node affinity dropped before the start',
    'Job',
    { suspend: true, template: jobPods({ affinity }) },
    {},
    { suspend: false },
  ],
  [
    'a load balancer with a new selector',
    'Service',
    LOCAL,
    { ...LOCAL, selector: { app: 'next' } },
    { selector: { app: 'next' } },
  ],
  ['a load balancer that becomes ClusterIP', 'Service', LOCAL, {}, { type: 'ClusterIP' }],
  [
    'a load balancer that becomes ExternalName',
    'Service',
    LOCAL,
    { type: 'ExternalName', externalName: 'example.com' },
    { type: 'ExternalName' },
  ],
  [
    "a claim with the member's class and volume",
    'PersistentVolumeClaim',
    { storageClassName: 'standard', volumeName: 'pv' },
    {},
    { volumeName: 'pv' },
  ],
] as const) {
  test(`a member accepts the retained form of ${what}`, async (t) => {
    const observed = await create(template(kind, before));
    const desired = { ...template(kind, after), metadata: observed.metadata };
    t.like((await update(retain(desired, observed))).spec, expected);
  });
}
