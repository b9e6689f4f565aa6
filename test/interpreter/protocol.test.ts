import test from 'ava';
import { z } from 'zod';
import { parseFields } from '../../src/interpreter/fields.js';

test('a refusal describes the first bad value, and no other', (t) => {
  let described = 0;
  const never = z.custom(() => false, { error: () => `bad ${++described}` });
  const schema = z.object({ list: z.array(z.object({ value: never })) });
  const list = Array.from({ length: 1000 }, () => ({ value: 1 }));
  t.throws(() => parseFields(schema, { list }, 'object'), { message: 'object.list.0.value: bad 1' });
  t.is(described, 1);
});
