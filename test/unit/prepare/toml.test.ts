import test from 'ava';
import fc from 'fast-check';
import { valueAt } from '../../../lib/base/yaml/value.js';
import { readToml, removeTomlItems, setTomlKey } from '../../../lib/node/prepare/toml.js';

const EDITS = {
  'a value is replaced, and its comment stays': ["[a.b]\n\tc='x'  # why\n", '[a.b]\n\tc=true  # why\n'],
  'a zero at the very end is replaced': ['[a.b]\nc = 0', '[a.b]\nc = true'],
  'a key goes after the last of its table': [
    '[a.b]\n  x = 1 # one\n\n[z]\n',
    '[a.b]\n  x = 1 # one\n  c = true\n\n[z]\n',
  ],
  'a key goes into an empty table': ['["a".\'b\'] # empty', '["a".\'b\'] # empty\n  c = true'],
  'a missing table is added at the end': ['[a]\nx = 1', '[a]\nx = 1\n\n[a.b]\n  c = true\n'],
  'a table of dotted keys gets another': ['[a]\nb.x = [\n 1,\n]\n', '[a]\nb.x = [\n 1,\n]\nb.c = true\n'],
  'an inline table gets another key': ['a = { b = { x = 1 } }\n', 'a = { b = { x = 1, c = true } }\n'],
  'Windows line ends and a byte order mark stay': ['\uFEFF[a.b]\r\nx = 1\r\n', '\uFEFF[a.b]\r\nx = 1\r\nc = true\r\n'],
  'a key in a comment or a string is not taken for one': [
    '[a.b]\n# c = 1\nx = """\nc = 2\n"""\n',
    '[a.b]\n# c = 1\nx = """\nc = 2\n"""\nc = true\n',
  ],
};

for (const [title, [before = '', after]] of Object.entries(EDITS))
  test(title, (t) => t.is(setTomlKey(before, ['a', 'b', 'c'], true), after ?? ''));

test('items leave an array, and its other items and comments stay', (t) => {
  t.is(removeTomlItems('a = ["x", "y"]', ['a'], ['y']), 'a = ["x", ]');
  t.is(removeTomlItems('a = [\n "y", # why\n "x",\n "y"\n]', ['a'], ['y']), 'a = [\n  # why\n "x",\n \n]');
});

test('after any edits, each key has the value that it was last given', (t) => {
  const key = fc.array(fc.constantFrom('a', 'b', 'io.x'), { minLength: 3, maxLength: 3 });
  const start = fc.constantFrom('', '[a]\nb.a = 0\n[b.b]\n', 'a = {}\nb.a = { a = 0 }', '[a.a.z]\n[b]\na = {}\n');
  const holds = (text: string, keys: string[][]) => {
    const document = readToml(keys.reduce((edited, path, index) => setTomlKey(edited, path, index), text));
    return keys.every((path) => valueAt(document, path) === keys.findLastIndex((other) => `${other}` === `${path}`));
  };
  t.notThrows(() => fc.assert(fc.property(start, fc.array(key), holds), { seed: 1, numRuns: 2000 }));
});
