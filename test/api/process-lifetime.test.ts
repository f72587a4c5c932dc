// Starting and stopping, with scripts in place of real programs.

import { mkdir, readFile, rename, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { ExecutionContext } from 'ava';
import { createMemoryHost, definePhase, run } from 'tkadm';
import { init, reset, startControlPlane } from 'tkadm/phases';
import { eventually, programTest, runCommand } from '../hosts/index.js';
import { pretendPlatform, processesIn } from '../support/programs.js';
import { scratchFolder } from '../support/scratch.js';

/** A component whose wrapper does not `exec`, around a program that first runs `preamble`. */
async function wrappedComponent(t: ExecutionContext, preamble = ':') {
  const folder = await scratchFolder(t);
  const binDirectory = join(folder, 'bin');
  await mkdir(binDirectory);
  const script = (name: string, text: string) =>
    writeFile(join(binDirectory, name), `#!/bin/sh\n${text}\n`, { mode: 0o755 });
  for (const name of ['kube-apiserver', 'kube-controller-manager', 'kube-scheduler'])
    await script(name, 'echo v1.34.3');
  await script('etcd', 'echo 3.5.16');
  await script('wrapper', `'${binDirectory}/inner'; :`);
  await script('inner', `${preamble}\n: >'${folder}/started'\nfor _ in $(seq 60); do sleep 1; done`);
  const phase = definePhase({
    name: 'mine',
    summary: 'Starts it',
    async run({ executor }) {
      await executor.ensure({ name: 'mine', image: 'unused', program: 'wrapper', args: [] });
      await eventually(() => readFile(`${folder}/started`), { interval: 20 });
    },
  });
  const at = (name: string) => ({
    executor: { kind: 'process', stateDirectory: join(folder, name), binDirectory } as const,
  });
  const isRunning = async () => Object.keys(await processesIn(`${binDirectory}/inner`)).length > 0;
  return { folder, binDirectory, phase, at, isRunning };
}

/** Also runs the test with the code for systems that have no /proc and no setsid, here on Linux's ps and bash. */
function onEachSystem(title: string, body: (t: ExecutionContext) => Promise<void>): void {
  programTest(title, body);
  programTest(`${title}, as on macOS`, (t) => {
    pretendPlatform(t, 'darwin');
    return body(t);
  });
}

onEachSystem(
  "reset of a copied state directory spares the original's processes, and a moved one keeps them",
  async (t) => {
    const { folder, phase, at, isRunning } = await wrappedComponent(t);
    await run([phase], at('original'));
    await runCommand(['cp', '-a', `${folder}/original`, `${folder}/copy`]);
    const { changes } = await run(reset, at('copy'));
    t.false(changes.some(({ target }) => target === 'stop mine'));
    t.true(await isRunning());
    await rename(`${folder}/original`, `${folder}/moved`);
    await run(reset, at('moved'));
    t.false(await isRunning());
  },
);

onEachSystem('reset asks what a wrapper started to end, and kills it when it stays', async (t) => {
  const { folder, phase, at, isRunning } = await wrappedComponent(t, `trap ': >"$0.asked"' TERM`);
  await run([phase], at('state'));
  await run(reset, at('state'));
  t.false(await isRunning());
  await t.notThrowsAsync(readFile(`${folder}/bin/inner.asked`));
});

onEachSystem('stop() ends what a wrapper started', async (t) => {
  const { binDirectory, phase, isRunning } = await wrappedComponent(t);
  const workflow = { ...init, phases: [phase] };
  const plane = await startControlPlane({ binDirectory, workflow, skip: ['default-service-account'] });
  t.true(await isRunning());
  await plane.stop();
  t.false(await isRunning());
});

onEachSystem('a second run leaves a process alone, and reset spares one that started at another time', async (t) => {
  const { folder, phase, at, isRunning } = await wrappedComponent(t);
  await run([phase], at('state'));
  const file = `${folder}/state/processes/mine.pid`;
  const record = await readFile(file, 'utf8');
  t.deepEqual((await run([phase], at('state'))).changes, []);
  await writeFile(file, record.replace(' ', ' 1'));
  await run([{ ...phase, run: async ({ executor }) => void (await executor.remove('mine')) }], at('state'));
  t.true(await isRunning());
  await writeFile(file, record);
  await run(reset, at('state'));
  t.false(await isRunning());
});

programTest('Windows is refused', async (t) => {
  const host = await createMemoryHost({ facts: { platform: 'win32' } });
  const executor = { kind: 'process', stateDirectory: '/state' } as const;
  await t.throwsAsync(run(init, { host, executor }), { code: 'unsupported-platform' });
});
