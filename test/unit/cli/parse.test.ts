import test from 'ava';
import fc from 'fast-check';
import { root } from '../../../cli/commands/index.js';
import { locate } from '../../../cli/frame/locate.js';
import { parse } from '../../../cli/frame/parse.js';

async function read(...argv: string[]) {
  const located = await locate(root, argv);
  return { path: located.path.slice(1).join(' '), ...parse(located) };
}

const CASES: [line: string, path: string, flags: object, args?: string[]][] = [
  ['init --skip-phases=a,b --skip-phases c', 'init', { 'skip-phases': ['a', 'b', 'c'] }],
  ['init --skip-phases= --node-name a --node-name b', 'init', { 'skip-phases': [], 'node-name': 'b' }],
  ['init --apiserver-cert-extra-sans="a,b",c', 'init', { 'apiserver-cert-extra-sans': ['a,b', 'c'] }],
  ['init --kubernetes-version 1.30 -v5', 'init', { 'kubernetes-version': '1.30', v: 5 }],
  ['init --dry-run=0 --upload-certs=T', 'init', { 'dry-run': false, 'upload-certs': true }],
  ['init --feature-gates A=true,B=false', 'init', { 'feature-gates': { A: true, B: false } }],
  ['init --node-name --dry-run', 'init', { 'node-name': '--dry-run' }],
  ['--v=5 --dry-run init phase certs all', 'init phase certs all', { v: 5, 'dry-run': true }],
  ['init --config phase phase uploadconfig all', 'init phase upload-config all', { config: 'phase' }],
  ['--kubeconfig config token list -ojson', 'token list', { kubeconfig: 'config', output: 'json' }],
  ['-ojson -v 5 token --kubeconfig=k list', 'token list', { output: 'json', v: 5, kubeconfig: 'k' }],
  ['token -- create', 'token', {}, ['create']],
  ['reset -fv5', 'reset', { force: true, v: 5 }],
  ['token --dry-run create', 'token create', { 'dry-run': true }],
  ['join --control-plane true', 'join', { 'control-plane': true }, ['true']],
  ['token delete 000123 1e3456 -- --x', 'token delete', {}, ['000123', '1e3456', '--x']],
];

for (const [line, path, flags, args = []] of CASES) {
  test(`reads ${line}`, async (t) => t.deepEqual(await read(...line.split(' ')), { path, flags, args }));
}

test('any text reaches a command as it was typed', async (t) => {
  const awkward = fc.constantFrom('"a"', "'a'", '--', '-', '-1', '010', 'true', ' a ', 'a\nb', '=', '--help');
  const property = fc.asyncProperty(fc.oneof(awkward, fc.string({ minLength: 1 })), async (value) => {
    t.is((await read('token', 'create', '--description', value)).flags.description, value);
    t.is((await read('token', 'create', `--description=${value}`)).flags.description, value);
  });
  await fc.assert(property, { seed: 1, numRuns: 150 });
});
