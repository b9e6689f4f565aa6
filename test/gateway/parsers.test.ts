// Whatever a caller sends, each parser gives a result that means the same, or a GatewayError.
import test from 'ava';
import fc from 'fast-check';
import jsonPatch from 'fast-json-patch';
import { GatewayError } from '../../src/gateway/errors.js';
import { protobufMessageOf } from '../../src/gateway/translate/protobuf-messages.js';
import { asObject, parseBody } from '../../src/gateway/wire/bodies.js';
import {
  applyJsonPatch,
  applyMergePatch,
  jsonPatchBetween,
  parseJsonPatch,
} from '../../src/gateway/wire/patches.js';
import { decodeProtobuf, encodeProtobuf, type Message } from '../../src/gateway/wire/protobuf.js';
import { parseRequestInfo } from '../../src/gateway/wire/request-info.js';
import { joinPath } from '../../src/kube/resources.js';
import {
  formatFieldSelector,
  formatLabelSelector,
  parseFieldSelector,
  parseLabelSelector,
} from '../../src/kube/selector-text.js';

const SEEDED = { seed: 8, numRuns: 1000 };
const PROTOBUF = 'application/vnd.kubernetes.protobuf';
const plain = (value: unknown) => JSON.parse(JSON.stringify(value));
const textOf = (...pieces: string[]) =>
  fc.array(fc.constantFrom(...pieces), { maxLength: 12 }).map((it) => it.join(''));

function unlessRejected<T>(parse: () => T): T | undefined {
  try {
    return parse();
  } catch (error) {
    if (!(error instanceof GatewayError)) throw error;
  }
}

test('a path that is accepted means the same to a server that decodes and cleans it', (t) => {
  const paths = textOf(
    '/api/v1',
    '/apis/a/v1',
    '/namespaces',
    '/watch',
    '/shop',
    '/pods',
    '/',
    '.',
    '%2e',
    '%2F',
    '%25',
    '%',
    '%00',
    '\\',
    '?',
    'a=1&',
    '#',
    'é',
  );
  const isUnambiguous = fc.property(paths, (path) => {
    const call = unlessRejected(() => parseRequestInfo('GET', `/groups/g${path}`));
    if (!call?.segments.length) return;
    const { pathname } = new URL(joinPath(call.segments), 'https://host');
    t.deepEqual(decodeURIComponent(pathname).split('/').slice(1), call.segments);
  });
  fc.assert(isUnambiguous, SEEDED);
});

test('paths are read as an API server reads them', (t) => {
  const read = (method: string, path: string) => parseRequestInfo(method, `/groups/g${path}`);
  t.like(read('PUT', '/api/v1/namespaces/shop/finalize'), {
    target: { resource: 'namespaces', name: 'shop', namespace: undefined },
  });
  t.like(read('GET', '/api/v1/watch/namespaces/shop/pods/a'), {
    verb: 'watch',
    target: { namespace: 'shop', name: undefined },
  });
  t.like(read('GET', '/apis/apps/v1/deployments?watch'), {
    verb: 'watch',
    target: { resource: 'deployments.apps' },
  });
  t.like(read('GET', '/api/v1/pods?watch=False'), { verb: 'list' });
  t.like(read('POST', '/api/v1/namespaces/a/pods/b/proxy/c/?d=1&d=2'), {
    endsInSlash: true,
    target: { tail: ['c'] },
  });
});

test('a selector that is accepted is written back with the same meaning', (t) => {
  const cases = [
    [
      parseLabelSelector,
      formatLabelSelector,
      textOf('a', 'b/c', '=', '!', ',', ' ', ' in ', ' notin ', '(', ')', '>', '1'),
    ],
    [parseFieldSelector, formatFieldSelector, textOf('a', 'b.c', '=', '!', ',', '\\', '\\,', '\\=', '\n')],
  ] as const;
  for (const [parse, format, texts] of cases) {
    const roundTrips = fc.property(texts, (text) => {
      let terms;
      try {
        terms = parse(text);
      } catch (error) {
        return void t.regex(error.message, /selector/);
      }
      t.deepEqual(parse(format(terms)), terms);
    });
    fc.assert(roundTrips, { ...SEEDED, numRuns: 5000 });
  }
});

// More than the gateway reads of a Deployment.
const WIDER: Message = {
  metadata: [1, { name: [1, 'text'], generation: [7, 'integer'], labels: [11, 'map'] }],
  spec: [
    2,
    {
      replicas: [1, 'integer'],
      template: [
        3,
        {
          spec: [
            2,
            {
              containers: [2, { name: [1, 'text'] }, 'list'],
              tolerations: [22, { tolerationSeconds: [5, 'integer'] }, 'list'],
            },
          ],
        },
      ],
    },
  ],
};
const deployments = fc
  .record({
    apiVersion: fc.constant('apps/v1'),
    kind: fc.constant('Deployment'),
    metadata: fc.record({
      name: fc.string({ unit: 'grapheme' }),
      generation: fc.nat(),
      labels: fc.dictionary(fc.string(), fc.string(), { minKeys: 1 }),
    }),
    spec: fc.record({
      replicas: fc.integer(),
      template: fc.record({
        spec: fc.record({
          containers: fc.array(fc.record({ name: fc.string() }), { minLength: 1 }),
          tolerations: fc.array(
            fc.record({ tolerationSeconds: fc.constantFrom(-1, 2 ** 40, '9223372036854775807') }),
            { minLength: 1 },
          ),
        }),
      }),
    }),
  })
  .map(plain);

test('protobuf fields that the gateway does not know pass through it whole', (t) => {
  const losesNothing = fc.property(deployments, (deployment) => {
    const { value, encode } = parseBody(
      { type: PROTOBUF, bytes: encodeProtobuf(deployment, WIDER) },
      protobufMessageOf('deployments.apps'),
    );
    t.deepEqual(decodeProtobuf(encode(value).bytes, WIDER), deployment);
  });
  fc.assert(losesNothing, { ...SEEDED, numRuns: 200 });
});

test('damaged protobuf is refused, or sent on as it was understood', (t) => {
  const message = protobufMessageOf('deployments.apps');
  const isSafe = fc.property(deployments, fc.nat(), fc.option(fc.nat(255)), (deployment, at, byte) => {
    const whole = encodeProtobuf(deployment, WIDER);
    const bytes =
      byte === null
        ? whole.subarray(0, at % whole.length)
        : whole.fill(byte, at % whole.length, (at % whole.length) + 1);
    const body = unlessRejected(() => parseBody({ type: PROTOBUF, bytes }, message));
    if (byte === null) t.is(body, undefined);
    else if (body) t.deepEqual(decodeProtobuf(body.encode(body.value).bytes, message), body.value);
  });
  fc.assert(isSafe, SEEDED);
  const endless = { metadata: { finalizers: Array(100_000).fill('') } };
  t.throws(() => parseBody({ type: PROTOBUF, bytes: encodeProtobuf(endless, message) }, message), {
    message: /more than/,
  });
});

test('any text is parsed or rejected, as JSON and as YAML', (t) => {
  const texts = textOf(
    '{',
    '}',
    '[',
    ']',
    '"metadata"',
    '"labels"',
    '"__proto__"',
    ':',
    ': ',
    ',',
    '\n',
    ' ',
    '&a ',
    '*a',
    '1e999',
    'null',
    '- ',
    '<<',
    '!!binary ',
  );
  const isHandled = fc.property(
    texts,
    fc.constantFrom('application/json', 'application/yaml'),
    (text, type) => {
      const object = unlessRejected(() => asObject(parseBody({ type, bytes: Buffer.from(text) }, {}).value));
      t.is(Object.getPrototypeOf(object?.metadata ?? {}), Object.prototype);
    },
  );
  fc.assert(isHandled, SEEDED);
});

const { tree } = fc.letrec((tie) => ({
  tree: fc.dictionary(
    fc.constantFrom('a', 'b', 'c/d', '~', 'length'),
    fc.oneof({ maxDepth: 3 }, fc.nat(2), fc.array(fc.nat(2)), tie('tree')),
  ),
}));
const trees = tree.map(plain);

test('a JSON Patch has the same result as in another implementation', (t) => {
  const agrees = fc.property(trees, trees, (before, after) => {
    t.deepEqual(applyJsonPatch(before, parseJsonPatch(jsonPatch.compare(before, after, true))), after);
    t.deepEqual(
      jsonPatch.applyPatch(plain(before), plain(jsonPatchBetween(before, after))).newDocument,
      after,
    );
  });
  fc.assert(agrees, { ...SEEDED, numRuns: 300 });
});

test('no patch reaches a prototype, changes its input, or grows without bound', (t) => {
  const pointers = textOf('/a', '/b', '/0', '/-', '/length', '/__proto__', '/constructor', '/prototype');
  const operations = fc.record({
    op: fc.constantFrom('add', 'remove', 'replace', 'move', 'copy', 'test', 'x'),
    path: pointers,
    from: pointers,
    value: trees,
  });
  const isContained = fc.property(trees, fc.array(operations, { maxLength: 3 }), (before, patch) => {
    const text = JSON.stringify(before);
    unlessRejected(() => applyJsonPatch(before, parseJsonPatch(patch)));
    t.is(JSON.stringify(before), text);
  });
  fc.assert(isContained, SEEDED);
  t.is(
    JSON.stringify(applyMergePatch({ a: 1, b: 2 }, JSON.parse('{"__proto__":{"c":3},"a":null}'))),
    '{"b":2,"__proto__":{"c":3}}',
  );
  t.deepEqual([Object.keys(Object.prototype), Object.keys(Array.prototype)], [[], []]);
  const doubling = Array(60).fill({ op: 'copy', from: '/a', path: '/a/-' });
  t.throws(() => applyJsonPatch({ a: ['x'.repeat(1000)] }, parseJsonPatch(doubling)), { code: 413 });
});
