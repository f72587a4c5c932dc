import test, { type ExecutionContext } from 'ava';
import { withSession } from '../../../lib/engine/session.js';
import { type Phase, type Preview, run, type TkadmEvent } from '../../../lib/index.js';
import { manifestPath } from '../../../lib/model/paths.js';
import { readJournal, writeJournal } from '../../../lib/node/store/journal.js';
import { apply, reset, upgradeApply } from '../../../phases/index.js';
import { configOf, controlPlaneFiles } from './support.js';

const motd: Phase = {
  name: 'motd',
  summary: 'Write a file',
  run: async ({ host }) => void (await host.ensureFile({ path: '/etc/motd', content: 'hello\n', mode: 0o644 })),
};

/** `apply`, with a phase that needs no API server in place of its own. */
const applyMotd: typeof apply = {
  ...apply,
  phases: [motd],
  prepare: async () => ({ config: configOf({}) }),
  result: () => ({ nodeName: 'cp1', nodesToDo: [] }),
};

/** A control plane whose API server is down, and a `confirm` that gives these answers in turn. */
async function node(t: ExecutionContext, { isStopped = false, answers = [] as boolean[] }) {
  const { options } = await controlPlaneFiles(t);
  const files = [{ path: manifestPath('kube-scheduler'), before: 'old', after: 'new', mode: 0o600 }];
  const steps = [{ name: 'kube-scheduler', files, oldContainers: [] }];
  if (isStopped) await withSession(options, ({ host }) => writeJournal(host, { steps }));
  const asked: Preview[] = [];
  const confirm = (preview: Preview) => answers[asked.push(preview) - 1] ?? t.fail('asked once too often');
  const state = () =>
    withSession(options, async ({ host }) => ({
      isStopped: (await readJournal(host)) !== undefined,
      motd: await host.readText('/etc/motd'),
    }));
  return { options: { ...options, confirm }, asked, state };
}

for (const workflow of [apply, upgradeApply]) {
  test(`${workflow.name} asks before it resumes a stopped rollout, and a no leaves it alone`, async (t) => {
    const { options, asked, state } = await node(t, { isStopped: true, answers: [false] });
    await t.throwsAsync(run<object>(workflow, options), { code: 'not-confirmed', message: /so nothing was changed/ });
    t.regex(asked[0]?.question ?? '', /rollout was stopped/);
    t.true((await state()).isStopped);
  });

  test(`a dry run of ${workflow.name} names a stopped rollout without waiting for the API server`, async (t) => {
    const { options } = await node(t, { isStopped: true });
    const onEvent = (event: TkadmEvent) => t.not(event.kind, 'wait');
    await t.throwsAsync(run<object>(workflow, { ...options, dryRun: true, onEvent }), { code: 'unfinished-work' });
  });
}

test('a no to the second question says that the stopped rollout was seen to', async (t) => {
  const { options, state } = await node(t, { isStopped: true, answers: [true, false] });
  await t.throwsAsync(run(applyMotd, options), {
    code: 'not-confirmed',
    message: /finished or undone, and nothing else/,
  });
  t.deepEqual(await state(), { isStopped: false, motd: undefined });
});

test('two yeses resume the rollout and make the change, and the result has both', async (t) => {
  const { options, state } = await node(t, { isStopped: true, answers: [true, true] });
  const { phases } = await run(applyMotd, options);
  t.deepEqual(
    phases.filter(({ status }) => status === 'done').map(({ path }) => path),
    ['resume-rollout', 'motd'],
  );
  t.deepEqual(await state(), { isStopped: false, motd: 'hello\n' });
});

test('confirm is shown the diff, the events of the preview are marked, and no change means no question', async (t) => {
  const { options, asked } = await node(t, { answers: [true] });
  const marks: unknown[] = [];
  await run(applyMotd, { ...options, onEvent: (event) => event.kind === 'change' && marks.push(event.preview) });
  t.regex(asked[0]?.changes?.[0]?.diff ?? '', /\+hello/);
  t.deepEqual(marks, [true, undefined]);
  t.like(await run(applyMotd, options), { dryRun: false, changes: [] });
  t.is(asked.length, 1);
});

test('reset asks without a dry run, unless it is forced', async (t) => {
  const { options, asked } = await node(t, { answers: [false] });
  const error = await t.throwsAsync(run(reset, options), { code: 'not-confirmed' });
  t.like(error, { hint: 'To go ahead, return true from `confirm`.' });
  await run(reset, { ...options, only: 'preflight', config: { reset: { force: true } } });
  t.deepEqual(
    asked.map(({ changes }) => changes),
    [undefined],
  );
});

test('a kubelet that is stopped, and would start without its config, is revived first too', async (t) => {
  const files = { '/usr/lib/systemd/system/kubelet.service': '[Service]\nExecStart=/usr/bin/kubelet\n' };
  const { options } = await controlPlaneFiles(t, {}, { files });
  const asked: string[] = [];
  const confirm = ({ question }: Preview) => asked.push(question) === 0;
  await t.throwsAsync(run(applyMotd, { ...options, confirm }), { code: 'not-confirmed' });
  t.regex(`${asked}`, /so the control plane is down/);
});
