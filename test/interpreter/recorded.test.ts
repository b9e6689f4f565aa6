// Compares our hooks with the recorded answers of Karmada's built-in interpreter.
import test from 'ava';
import _ from 'lodash';
import { readShippedManifests, type HookConfiguration } from '../../src/controller/install/install.js';
import { KIND_HOOKS } from '../../src/interpreter/interpret.js';
import { callHandler, conditionOf, LATER, patched, recorded } from './calls.js';

const callsOf = (...operations: string[]) =>
  recorded.filter(({ request }) => operations.includes(request.operation));

test('webhook-config registers exactly the hooks that exist', async (t) => {
  const [{ webhooks }] = await readShippedManifests<HookConfiguration>(
    'ResourceInterpreterWebhookConfiguration',
  );
  const registered = webhooks
    .flatMap(({ rules }) => rules)
    .flatMap(({ apiGroups, apiVersions, kinds, operations }) =>
      kinds.flatMap((kind) =>
        operations.map((it) => `${_.compact([...apiGroups, ...apiVersions, kind]).join('/')} ${it}`),
      ),
    );
  const implemented = KIND_HOOKS.flatMap(({ apiVersion, kind, hooks }) =>
    Object.keys(hooks).map((it) => `${apiVersion}/${kind} ${it}`),
  );
  t.deepEqual(registered.sort(), implemented.sort());
  t.notRegex(registered.join(), /\*|InterpretComponent/);
});

test('replicas, requirements and health are those of the built-in interpreter', (t) => {
  for (const { request, builtin } of callsOf('InterpretReplica', 'InterpretHealth'))
    t.deepEqual(callHandler(request), _.omit(builtin, 'successful', 'status'), request.uid);
});

test('a collected status holds every field that the built-in collects', (t) => {
  for (const { request, builtin } of callsOf('InterpretStatus'))
    t.deepEqual(
      _.pick(callHandler(request).rawStatus, Object.keys(builtin.rawStatus)),
      builtin.rawStatus,
      request.uid,
    );
});

test("revised and retained objects are the built-in's, except for a Job's immutable fields", (t) => {
  for (const { request, builtin } of callsOf('ReviseReplica', 'Retain')) {
    const expected = patched(request.object, builtin);
    if (request.kind.kind === 'Job' && request.operation === 'Retain')
      Object.assign(expected.spec, _.pick(request.observedObject.spec, 'completions', 'template'));
    const ours = callHandler(request);
    t.deepEqual(patched(request.object, ours), expected, request.uid);
    if (!builtin.patch) t.deepEqual(ours, {});
  }
});

test("a merged status is the built-in's, except for the documented differences", (t) => {
  const TIMES = ['lastProbeTime', 'lastTransitionTime'];
  for (const { request, builtin } of callsOf('AggregateStatus')) {
    const [ours, theirs] = [callHandler(request), builtin].map((it) => patched(request.object, it));
    const added = ['status.conditions'];
    if (request.kind.kind === 'StatefulSet')
      added.push('status.observedGeneration', 'status.currentRevision', 'status.updateRevision');
    // The API server refuses a count of failed pods that falls.
    if (request.object.status.failed > theirs.status.failed)
      theirs.status.failed = request.object.status.failed;
    t.deepEqual(_.omit(ours, added), _.omit(theirs, added), request.uid);
    for (const condition of theirs.status.conditions ?? [])
      t.like(
        conditionOf(ours, condition.type),
        _.omit(condition, TIMES, condition.type === 'Failed' ? 'message' : []),
      );
  }
});

test('every recorded call that patches is idempotent', (t) => {
  for (const { request } of callsOf('ReviseReplica', 'Retain', 'AggregateStatus'))
    t.deepEqual(
      callHandler({ ...request, object: patched(request.object, callHandler(request)) }, LATER),
      {},
      request.uid,
    );
});
