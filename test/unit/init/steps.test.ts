// The steps that init adds to a run: where they go, and what they leave.

import test, { type ExecutionContext } from 'ava';
import {
  createMemoryHost,
  insertAfter,
  listPhases,
  type Phase,
  type RunOptions,
  removePhase,
  replacePhase,
  run,
} from '../../../lib/index.js';
import { certs, init, kubeconfig, uploadConfig } from '../../../phases/index.js';
import { imaginaryNode } from '../../support/imaginary-node.js';
import { SELF_CONTAINED } from '../../support/scratch.js';
import { daysAhead } from '../pki/support.js';

const RECORD = '/etc/kubernetes/tkadm/state.json';
const FILES_ONLY = init.phases.map(({ name }) => name).filter((name) => !['certs', 'kubeconfig'].includes(name));
const mine: Phase = { name: 'mine', summary: 'Mine', run() {} };

/** The top-level phases that a dry run does. */
async function rehearse(t: ExecutionContext, what, options: RunOptions = {}) {
  const { host } = await imaginaryNode(t);
  const { phases, changes } = await run(what, { host, dryRun: true, config: SELF_CONTAINED, ...options });
  const done = phases.filter(({ path, status }) => status === 'done' && !path.includes('/')).map(({ path }) => path);
  return { order: done.join(' '), changes };
}

test('every change of init belongs to a phase, and the record is written after preflight and at the end', async (t) => {
  const { order, changes } = await rehearse(t, init);
  t.regex(order, /^preflight record-start certs .* show-join-command record-finish$/);
  t.deepEqual(
    changes.filter(({ phase }) => !phase),
    [],
  );
  t.deepEqual(
    changes.filter(({ target }) => target === RECORD).map(({ phase }) => phase),
    ['record-start', 'record-finish'],
  );
});

test('skipping or removing phases does not lose the record', async (t) => {
  const workflow = removePhase(removePhase(init, 'preflight'), 'show-join-command');
  t.regex((await rehearse(t, workflow, { skip: ['addon'] })).order, /^record-start certs .* record-finish$/);
});

test("a failed check leaves no record, be it preflight or a caller's own in its place", async (t) => {
  const failing: Phase = { ...mine, run: () => Promise.reject(new Error('not this host')) };
  for (const [workflow, phase] of [
    [init, 'preflight'],
    [replacePhase(init, 'preflight', failing), 'mine'],
  ] as const) {
    const { host } = await imaginaryNode(t, { files: { '/proc/sys/net/ipv4/ip_forward': '0\n' } });
    t.like(await t.throwsAsync(run(workflow, { host, config: SELF_CONTAINED })), { phase });
    t.is(await host.stat('/etc/kubernetes'), undefined);
  }
});

test("admin.conf gets its rights before a caller's phase that follows wait-control-plane", async (t) => {
  const workflow = insertAfter(init, 'wait-control-plane', mine);
  t.regex((await rehearse(t, workflow)).order, / wait-control-plane admin-rights mine /);
  const skip = FILES_ONLY.slice(FILES_ONLY.indexOf('upload-config'));
  t.regex((await rehearse(t, workflow, { skip })).order, / admin-rights mine record-finish$/);
});

test('a single phase or a list gets the rights only if it calls the API', async (t) => {
  t.is((await rehearse(t, init, { only: 'upload-config/kubeadm' })).order, 'admin-rights upload-config');
  t.is((await rehearse(t, [certs, uploadConfig])).order, 'certs admin-rights upload-config');
  t.is((await rehearse(t, [certs, mine])).order, 'certs mine');
  t.is((await rehearse(t, init, { only: 'upload-certs' })).order, '');
});

test('an expired certificate that was there before init is refused every time, and never replaced', async (t) => {
  const options = { host: await createMemoryHost(), config: SELF_CONTAINED };
  await run([certs], { ...options, clock: daysAhead(-400) });
  for (const attempt of ['first', 'second'])
    await t.throwsAsync(run(init, { ...options, skip: FILES_ONLY }), { code: 'expired-certificate' }, attempt);
});

test('the record lists no step, so a second run changes nothing in one that an earlier release wrote', async (t) => {
  const workflow = { ...init, phases: [certs, kubeconfig, { ...mine, name: 'wait-control-plane' }] };
  const host = await createMemoryHost();
  await run(workflow, { host, config: SELF_CONTAINED });
  const { status, phases } = JSON.parse(`${await host.readText(RECORD)}`);
  t.deepEqual(
    [status, phases.toSorted()],
    [
      'finished',
      listPhases(workflow.phases)
        .map(({ path }) => path)
        .sort(),
    ],
  );
  t.deepEqual((await run(workflow, { host, config: SELF_CONTAINED })).changes, []);
});
