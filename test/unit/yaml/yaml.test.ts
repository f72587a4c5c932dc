import test from 'ava';
import fc from 'fast-check';
import { dumpYaml } from '../../../lib/base/yaml/dump.js';
import { parseYaml, YAML_LIMITS } from '../../../lib/base/yaml/parse.js';

test('scalars and merge keys read as in Go', (t) => {
  const scalars = parseYaml('[no, On, 0644, 1_000, 0x1F, 1e3, 2020-01-01, 1:20, "no", ~]', 'f');
  t.deepEqual(scalars, [false, true, 420, 1000, 31, 1000, '2020-01-01', '1:20', 'no', null]);
  t.like(parseYaml('a: &a {b: 1, c: 2}\nd: {<<: *a, c: 3}', 'f'), { d: { b: 1, c: 3 } });
});

test('each limit is named', (t) => {
  const levels = Array.from({ length: 12 }, (_, n) => `a${n + 1}: &a${n + 1} [${`*a${n},`.repeat(9)}]`);
  t.throws(() => parseYaml(`a0: &a0 x\n${levels.join('\n')}`, 'f'), { message: /aliases expand past the limit/ });
  t.throws(() => parseYaml('a: &a [*a]', 'f'), { message: /aliases expand past the limit/ });
  t.throws(() => parseYaml('['.repeat(5000), 'f'), { message: /limit of 100 levels/ });
  t.throws(() => parseYaml('#'.repeat(YAML_LIMITS.size + 1), 'f'), { message: /limit of 4 MiB/ });
});

test("the layout is kubeadm's", (t) => {
  t.is(dumpYaml({ b: ['on', '0X1F'], a: {}, c: undefined }), 'a: {}\nb:\n- "on"\n- "0X1F"\n');
});

test('any text survives as a key and as a value', (t) => {
  const awkward = fc.string({ unit: fc.constantFrom(...'01_.eExXob+-:#<~ny \t\n\r"\'$\u0085\u2028\ufeff') });
  const property = fc.property(fc.oneof(awkward, fc.string({ unit: 'binary' })), (text) => {
    t.deepEqual(parseYaml(dumpYaml({ [text]: [text] }), 'f'), { [text]: [text] });
  });
  fc.assert(property, { seed: 1, numRuns: 3000 });
});

test("Go's largest integer survives, and text that looks like its rounding stays text", (t) => {
  const text = 'a: 9223372036854775807\nb: "9223372036854776000"\n';
  t.is(dumpYaml(parseYaml(text, 'f')), text);
});
