import test from 'ava';
import { dumpGoYaml } from '../../../lib/base/yaml/dump.js';
import { parseYaml } from '../../../lib/base/yaml/parse.js';

test('text that only other YAML readers take for something else has no quotes, as in Go', (t) => {
  const texts = ['.', '=', '._', '+.', '-.', '0b_', '0x_'];
  const written = dumpGoYaml(texts);
  t.is(written, texts.map((text) => `- ${text}\n`).join(''));
  t.deepEqual(parseYaml(written, 'texts'), texts);
});

test('text that Go would take for a number keeps its quotes', (t) => {
  for (const text of ['1:30', '.inf', '-.inf', '.NaN', '1_000', '.5']) t.is(dumpGoYaml([text]), `- "${text}"\n`);
});
