import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { readdir, writeFile } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { connectHost, listTokens, run, type TkadmError, type TkadmEvent } from 'tkadm';
import { init, reset, startControlPlane } from 'tkadm/phases';
import { withCloudControllerManager } from '../../examples/cloud-controller-manager.js';
import { eventually, programTest, runCommand, tryCommand } from '../hosts/index.js';
import { linkPrograms, processesIn } from '../support/programs.js';
import { scratchFolder } from '../support/scratch.js';

programTest('two control planes run at once, one with a component of its own, and leave nothing', async (t) => {
  const folder = await scratchFolder(t);
  const binDirectory = await linkPrograms(folder);
  const program = join(folder, 'cloud');
  const script = `#!/bin/sh\nexec '${process.execPath}' '${resolve('dist/test/support/stand-in-cloud.js')}' "$@"\n`;
  await writeFile(program, script, { mode: 0o755 });
  const workflow = withCloudControllerManager({ provider: 'test', image: 'unused', program });
  const planes = await Promise.all([
    startControlPlane({ binDirectory }),
    startControlPlane({ binDirectory, workflow }),
  ]);
  const [plain, cloudy] = planes;
  const kubectl = ({ kubeconfig }: typeof plain, args: string, input?: string) =>
    runCommand([`${binDirectory}/kubectl`, `--kubeconfig=${kubeconfig}`, `--cache-dir=${folder}`, ...args.split(' ')], {
      input,
    });

  t.regex(await kubectl(plain, 'run web --image=nginx'), /created/);
  t.is(await kubectl(cloudy, 'get pods -o=name'), '');
  const taints = [{ key: 'node.cloudprovider.kubernetes.io/uninitialized', effect: 'NoSchedule' }];
  await kubectl(
    cloudy,
    'create -f -',
    JSON.stringify({ apiVersion: 'v1', kind: 'Node', metadata: { name: 'n1' }, spec: { taints } }),
  );
  t.is(
    await eventually(() => kubectl(cloudy, 'get node n1 -o=jsonpath={.spec.providerID}'), { timeout: 15_000 }),
    'test://n1',
  );

  await plain.stop();
  await plain.stop();
  t.regex(await kubectl(cloudy, 'get nodes'), /n1/);
  await cloudy[Symbol.asyncDispose]();
  for (const { stateDirectory } of planes) {
    t.deepEqual(await processesIn(stateDirectory), {});
    t.false(existsSync(stateDirectory));
  }
});

programTest('a process that is killed while its control plane starts leaves nothing', async (t) => {
  const folder = await scratchFolder(t);
  const script = `import { startControlPlane } from '${pathToFileURL('dist/phases/index.js')}';
    await startControlPlane({ onEvent: ({ target }) => target === 'start kube-apiserver' && console.log('now') });`;
  const env = { PATH: `${await linkPrograms(folder)}:${process.env.PATH}`, TMPDIR: '.' };
  const child = spawn(process.execPath, ['--input-type=module', '-e', script], { env, cwd: folder });
  await once(child.stdout, 'data');
  t.true('etcd' in (await processesIn(folder)));
  child.kill('SIGKILL');
  await eventually(async () => Object.keys(await processesIn(folder)).length === 0, { timeout: 15_000, interval: 100 });
  t.deepEqual(await readdir(folder), ['bin']);
});

programTest('a start that fails says why, and leaves nothing', async (t) => {
  const binDirectory = await linkPrograms(await scratchFolder(t));
  const written: string[] = [];
  const onEvent = (event: TkadmEvent) => event.kind === 'change' && written.push(event.target);
  const config = { cluster: { etcd: { local: { extraArgs: [{ name: 'nonsense', value: '1' }] } } } };
  const error = await t.throwsAsync<TkadmError>(startControlPlane({ binDirectory, config, onEvent }), {
    code: 'component-failed',
  });
  t.is(error.message, 'etcd cannot start: flag provided but not defined: -nonsense');
  const stateDirectory = dirname(written[0] ?? '');
  t.false(existsSync(stateDirectory));
  t.deepEqual(await processesIn(stateDirectory), {});
});

programTest("the example of a controller's test passes", async (t) => {
  const PATH = `${await linkPrograms(await scratchFolder(t))}:${process.env.PATH}`;
  const { code, stdout } = await tryCommand([process.execPath, 'dist/examples/controller-test.js'], { env: { PATH } });
  t.is(code, 0, stdout);
  t.regex(stdout, /pass 1/);
});

programTest('a control plane runs on a host that is reached through a shell', async (t) => {
  const stateDirectory = await scratchFolder(t);
  const executor = { kind: 'process', stateDirectory, binDirectory: await linkPrograms(stateDirectory) } as const;
  await using host = await connectHost({ shell: ['sh', '-c'] });
  t.teardown(() => run(reset, { executor }).then(() => {}));
  const { kubeconfig, token } = await run(init, { host, executor });
  t.like(await listTokens({ kubeconfig }), [{ token }]);
  await run(reset, { host, executor });
  t.deepEqual(await processesIn(stateDirectory), {});
});
