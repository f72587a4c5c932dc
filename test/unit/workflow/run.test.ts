import { readdir, readFile } from 'node:fs/promises';
import test from 'ava';
import {
  createHost,
  createMemoryHost,
  definePhase,
  insertAfter,
  insertBefore,
  listPhases,
  removePhase,
  replacePhase,
  run,
} from '../../../lib/index.js';
import { certs, init, kubeProxy } from '../../../phases/index.js';
import { SELF_CONTAINED, scratchFolder } from '../../support/scratch.js';

function recordingTree() {
  const ran = [];
  const leaf = (name) => definePhase({ name, summary: name, run: () => void ran.push(name) });
  const parent = (name, ...children) => definePhase({ name, summary: name, children });
  return { ran, leaf, phases: [leaf('first'), parent('addon', leaf('dns'), leaf('kube-proxy')), leaf('last')] };
}
const options = async (t, more = {}) => ({ root: await scratchFolder(t), config: SELF_CONTAINED, ...more });

for (const [title, choice, expected] of [
  ['phases run in order', {}, ['first', 'dns', 'kube-proxy', 'last']],
  ['a child is skipped by its path', { skip: ['addon/kube-proxy'] }, ['first', 'dns', 'last']],
  ['skipping a parent covers its children', { skip: ['addon'] }, ['first', 'last']],
  ['an empty name skips nothing', { skip: [''] }, ['first', 'dns', 'kube-proxy', 'last']],
  ['one child runs alone', { only: 'addon/dns' }, ['dns']],
  ['"all" stands for the children', { only: 'addon/all' }, ['dns', 'kube-proxy']],
  ['a phase that is named runs although it is skipped', { only: 'addon/dns', skip: ['addon'] }, ['dns']],
]) {
  test(title, async (t) => {
    const { ran, phases } = recordingTree();
    await run(phases, await options(t, choice));
    t.deepEqual(ran, expected);
  });
}

test('an unknown name fails before anything runs, and suggests the nearest', async (t) => {
  const { ran, phases } = recordingTree();
  for (const name of ['addon/kube-prxy', 'kube-proxy']) {
    const error = await t.throwsAsync(run(phases, await options(t, { skip: [name] })));
    t.like(error, { code: 'unknown-phase', hint: 'Did you mean "addon/kube-proxy"?' });
  }
  t.deepEqual(ran, []);
});

test('events and the result tell each phase and change, and a second run changes nothing', async (t) => {
  const writer = definePhase({
    name: 'w',
    summary: 'Writes',
    run: async ({ host }) => void (await host.ensureFile({ path: '/etc/a', content: 'a', mode: 0o600 })),
  });
  const events = [];
  const given = await options(t, { onEvent: (event) => events.push(event) });
  const result = await run([writer], given);
  t.deepEqual(
    events.map(({ kind, phase }) => [kind, phase]),
    [
      ['workflow-start', undefined],
      ['phase-start', 'w'],
      ['change', 'w'],
      ['phase-end', 'w'],
    ],
  );
  t.deepEqual(result.changes, [{ port: 'host', action: 'create', target: '/etc/a', phase: 'w' }]);
  t.is(await readFile(`${given.root}/etc/a`, 'utf8'), 'a');
  t.deepEqual((await run([writer], given)).changes, []);
});

test('a dry run writes nothing, and later phases read what earlier ones would have written', async (t) => {
  let seen = [];
  const phases = [
    definePhase({
      name: 'a',
      summary: 'a',
      run: async ({ host }) => void (await host.ensureFile({ path: '/x/y', content: 'token: abc\n', mode: 0o600 })),
    }),
    definePhase({
      name: 'b',
      summary: 'b',
      run: async ({ host }) => {
        seen = [await host.readText('/x/y'), await host.list('/x')];
      },
    }),
  ];
  const given = await options(t, { dryRun: true });
  const { changes } = await run(phases, given);
  t.deepEqual(seen, ['token: abc\n', ['y']]);
  t.regex(changes[0].diff, /\+token: \(hidden\)/);
  t.deepEqual(await readdir(given.root), []);
});

test("a config's dryRun is honoured", async (t) => {
  const given = await options(t, { config: { ...SELF_CONTAINED, init: { ...SELF_CONTAINED.init, dryRun: true } } });
  t.true((await run(init, { ...given, only: 'certs' })).dryRun);
  t.true((await run([certs], given)).dryRun);
  t.deepEqual(await readdir(given.root), []);
});

test("a failure carries its phase's path and its cause", async (t) => {
  const cause = new RangeError('boom');
  const child = definePhase({ name: 'child', summary: 'c', run: () => Promise.reject(cause) });
  const error = await t.throwsAsync(
    run([definePhase({ name: 'parent', summary: 'p', children: [child] })], await options(t)),
  );
  t.like(error, { name: 'TkadmError', code: 'unexpected', phase: 'parent/child', cause });
});

test('aborting ends a wait, and no later phase runs', async (t) => {
  const { ran, leaf } = recordingTree();
  const stop = new AbortController();
  const waiting = definePhase({
    name: 'waiting',
    summary: 'w',
    run: ({ host }) => host.waitFor({ what: 'ever', timeout: 60_000, check: async () => 'no' }),
  });
  const onEvent = ({ kind }) => kind === 'wait' && stop.abort();
  const error = await t.throwsAsync(run([waiting, leaf('after')], await options(t, { signal: stop.signal, onEvent })));
  t.like(error, { code: 'cancelled', phase: 'waiting' });
  t.deepEqual(ran, []);
});

test('two runs on one root exclude each other, and runs on two roots do not', async (t) => {
  const given = await options(t);
  const { leaf, ran } = recordingTree();
  const outer = definePhase({
    name: 'outer',
    summary: 'o',
    async run() {
      await t.throwsAsync(run([leaf('same')], given), { code: 'already-running' });
      await run([leaf('other')], await options(t));
    },
  });
  await run([outer], given);
  await run([leaf('afterwards')], given);
  t.deepEqual(ran, ['other', 'afterwards']);
});

test('lists that have a kubeconfig of their own exclude each other only once they change the host', async (t) => {
  const given = { host: await createMemoryHost(), config: SELF_CONTAINED, kubeconfig: '/unused.conf' };
  const { leaf, ran } = recordingTree();
  const writer = (path) =>
    definePhase({
      name: 'writer',
      summary: 'w',
      run: async ({ host }) => void (await host.ensureFile({ path, content: '', mode: 0o600 })),
    });
  const meanwhile = (name, work) => definePhase({ name, summary: name, run: async () => void (await work()) });
  await run(
    [
      meanwhile('unlocked', () => run([writer('/before')], given)),
      writer('/own'),
      meanwhile('locked', async () => {
        await run([leaf('reader')], given);
        await t.throwsAsync(run([writer('/refused')], given), { code: 'already-running' });
        await t.throwsAsync(run(init, given), { code: 'already-running' });
      }),
    ],
    given,
  );
  await run([writer('/after')], given);
  t.deepEqual(ran, ['reader']);
  t.deepEqual((await given.host.list('/')).sort(), ['after', 'before', 'own', 'proc']);
});

test('a node that is not Linux is refused by name', async (t) => {
  const facts = { ...(await createHost().facts()), platform: 'darwin' };
  const { phases } = recordingTree();
  const error = await t.throwsAsync(
    run(phases, { host: createHost({ ...createHost(), facts: async () => facts, lock: async () => async () => {} }) }),
  );
  t.like(error, { code: 'unsupported-platform', message: 'A node must run Linux, and this host runs macOS' });
});

test('composing makes a new workflow, and fails on an unknown or repeated path', (t) => {
  const { leaf } = recordingTree();
  const addons = (workflow) =>
    listPhases(workflow.phases)
      .map(({ path }) => path)
      .filter((path) => path.startsWith('addon/'));
  t.deepEqual(addons(insertBefore(init, 'addon/coredns', leaf('cni'))), [
    'addon/cni',
    'addon/coredns',
    'addon/kube-proxy',
  ]);
  t.deepEqual(addons(insertAfter(init, 'addon/coredns', leaf('cni'))), [
    'addon/coredns',
    'addon/cni',
    'addon/kube-proxy',
  ]);
  t.deepEqual(addons(replacePhase(init, 'addon/kube-proxy', leaf('cni'))), ['addon/coredns', 'addon/cni']);
  t.deepEqual(addons(removePhase(init, 'addon/coredns')), ['addon/kube-proxy']);
  t.deepEqual(addons(init), ['addon/coredns', 'addon/kube-proxy']);
  t.throws(() => removePhase(init, 'addon/nope'), { code: 'unknown-phase' });
  t.throws(() => insertAfter(init, 'certs', leaf('certs')), { code: 'invalid-phase' });
});

test('skipping, removing or replacing kube-proxy disables it in the config, and moving it does not', async (t) => {
  const disabledIn = async (workflow, skip = []) => {
    let disabled = null;
    const spy = definePhase({
      name: 'spy',
      summary: 's',
      run: ({ config }) => {
        disabled = config.cluster.proxy.disabled ?? false;
      },
    });
    await run(insertAfter(workflow, 'certs', spy), await options(t, { only: 'spy', skip }));
    return disabled;
  };
  t.false(await disabledIn(init));
  t.true(await disabledIn(init, ['addon/kube-proxy']));
  t.true(await disabledIn(init, ['addon']));
  t.true(await disabledIn(removePhase(init, 'addon')));
  t.true(await disabledIn(replacePhase(init, 'addon/kube-proxy', recordingTree().leaf('cni'))));
  t.false(await disabledIn(insertAfter(removePhase(init, 'addon/kube-proxy'), 'addon', kubeProxy)));
});
