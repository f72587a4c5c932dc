import { once } from 'node:events';
import { readFile, writeFile } from 'node:fs/promises';
import { createServer } from 'node:https';
import { join, resolve } from 'node:path';
import { json } from 'node:stream/consumers';
import { startControlPlane } from 'tkadm/phases';
import { KUBERNETES_VERSION, programTest, runCommand, tryCommand } from '../hosts/index.js';
import { linkPrograms, processesIn, realPrograms } from '../support/programs.js';
import { linuxRelease, serveReleases } from '../support/releases.js';
import { scratchFolder } from '../support/scratch.js';

programTest("vitest passes the example of an operator's test, which downloads its programs", async (t) => {
  const folder = await scratchFolder(t);
  const release = await linuxRelease(KUBERNETES_VERSION, await realPrograms('etcd', 'kube-apiserver'));
  const { mirror } = await serveReleases(t, release);
  const env = { TKADM_MIRROR: mirror, XDG_CACHE_HOME: folder, TMPDIR: folder, KUBEBUILDER_ASSETS: '', NO_COLOR: '1' };
  // An installed package is loaded by Node. This checkout would pass through Vite, which takes seconds.
  const config = join(folder, 'vitest.config.mjs');
  await writeFile(config, 'export default { test: { server: { deps: { external: [/dist.phases/] } } } };');
  const vitest = [
    process.execPath,
    resolve('node_modules/vitest/vitest.mjs'),
    'run',
    '--no-cache',
    `--config=${config}`,
  ];
  const { code, stdout, stderr } = await tryCommand(vitest, { cwd: 'examples/operator', env });
  t.is(code, 0, stdout + stderr);
  t.regex(stdout, /Tests +2 passed/);
  t.deepEqual(await processesIn(folder), {});
});

programTest('without controllers, Pods can be made, and each kind of webhook is called at its path', async (t) => {
  const folder = await scratchFolder(t);
  const binDirectory = await linkPrograms(folder);
  const extraArgs = [{ name: 'disable-admission-plugins', value: 'LimitRanger' }];
  await using plane = await startControlPlane({
    binDirectory,
    controllers: false,
    config: { cluster: { apiServer: { extraArgs } } },
    crds: ['test/fixtures/operator/crd'],
    webhooks: ['test/fixtures/operator/webhook'],
  });
  const { certificateDirectory, port, host } = plane.webhooks;
  const [cert, key] = await Promise.all(
    ['tls.crt', 'tls.key'].map((name) => readFile(join(certificateDirectory, name))),
  );
  const paths: string[] = [];
  const server = createServer({ cert, key }, async (request, response) => {
    const { request: asked, ...review } = await json(request);
    // The API server's own controllers make ConfigMaps too.
    if (asked.object?.kind !== 'ConfigMap') paths.push(`${request.url?.split('?')[0]}`);
    const convertedObjects = asked.objects?.map((object: object) => ({
      ...object,
      apiVersion: asked.desiredAPIVersion,
    }));
    const answer = { uid: asked.uid, allowed: true, result: { status: 'Success' }, convertedObjects };
    response.setHeader('content-type', 'application/json').end(JSON.stringify({ ...review, response: answer }));
  });
  await once(server.listen(port, host), 'listening');
  t.teardown(() => void server.close());
  const kubectl = (args: string, input?: string) =>
    runCommand(
      [`${binDirectory}/kubectl`, `--kubeconfig=${plane.kubeconfig}`, `--cache-dir=${folder}`, ...args.split(' ')],
      { input },
    );

  await kubectl('run web --image=nginx');
  t.deepEqual(paths, ['/mutate', '/hooks/validate']);
  await kubectl(
    'create --validate=false -f -',
    '{"apiVersion":"example.com/v2","kind":"Redis","metadata":{"name":"a"}}',
  );
  t.true(paths.includes('/convert'));
  t.notRegex(await kubectl('get validatingwebhookconfigurations,mutatingwebhookconfigurations -o=name'), /probe/);
  const programs = Object.keys(await processesIn(plane.stateDirectory));
  t.deepEqual(programs.filter((name) => name !== 'sh').sort(), ['etcd', 'kube-apiserver']);
});
