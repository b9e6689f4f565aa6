import test from 'ava';
import fc from 'fast-check';
import { parseYaml, parseYamlDocuments, stringifyYaml } from '../../src/util/yaml.js';

test('scalars are read as Kubernetes reads them', (t) => {
  const text = '[yes, Off, "no", 0644, 0x1F, 1_000, -9223372036854775807, 1.5, 2027-01-02, 12:30, ~]';
  const expected = [
    true,
    false,
    'no',
    420,
    31,
    1000,
    -9223372036854775807n,
    1.5,
    '2027-01-02',
    '12:30',
    null,
  ];
  t.deepEqual(parseYaml(text), expected);
});

test('merges are applied, the later of two keys wins, and empty documents are skipped', (t) => {
  t.deepEqual(parseYamlDocuments('---\n---\na: &a {x: 1}\nb: {<<: *a, z: 1, z: 2}\n---\n'), [
    { a: { x: 1 }, b: { x: 1, z: 2 } },
  ]);
  t.is(parseYaml(''), null);
  t.throws(() => parseYaml('a: 1\n---\nb: 2'), { message: /more than one/ });
});

test('aliases cannot make a document huge or endless', (t) => {
  const levels = Array.from({ length: 9 }, (_, i) => `- &a${i + 1} [${Array(9).fill(`*a${i}`)}]\n`);
  t.throws(() => parseYaml(`- &a0 x\n${levels.join('')}`), { message: /more than 1000000 values/ });
  t.throws(() => parseYaml(`[&a ${'x'.repeat(50_000)}, ${Array(1000).fill('*a')}]`), { message: /32 MiB/ });
  t.throws(() => parseYaml('&a {a: *a}'), { message: /nested more than 100 deep/ });
  const deep = '['.repeat(200) + ']'.repeat(200);
  t.throws(() => parseYaml(deep));
  t.notThrows(() => parseYaml(deep, 256));
});

test('what is written reads back the same', (t) => {
  const ambiguous = ['yes', 'n', '0644', '1_000', '1e3', '2027-01-02', '', 2n ** 63n - 1n, 1e21, 0.5, true];
  t.deepEqual(parseYaml(stringifyYaml({ ambiguous, absent: undefined })), { ambiguous });
  t.is(stringifyYaml({ day: '2027-01-02' }), 'day: "2027-01-02"\n');
  const roundTrips = (text: string) => parseYaml(stringifyYaml(text)) === text;
  fc.assert(fc.property(fc.string(), roundTrips), { seed: 1 });
});
