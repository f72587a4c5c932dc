// startControlPlane on the real programs, in the ways that take too long for every run.

import { startControlPlane } from 'tkadm/phases';
import { eventually, KUBERNETES_VERSION, programPath, programTest, runCommand } from '../hosts/index.js';
import { linkPrograms, pretendPlatform, processesIn, realPrograms } from '../support/programs.js';
import { linuxRelease, macReleases, serveReleases } from '../support/releases.js';
import { scratchFolder } from '../support/scratch.js';

programTest('all four programs are downloaded, and the controllers give a Deployment its Pod', async (t) => {
  const programs = await realPrograms('etcd', 'kube-apiserver', 'kube-controller-manager', 'kube-scheduler');
  const { mirror } = await serveReleases(t, await linuxRelease(KUBERNETES_VERSION, programs));
  const download = { mirror, cacheDirectory: await scratchFolder(t) };
  const warnings: string[] = [];
  await using plane = await startControlPlane({
    version: KUBERNETES_VERSION,
    download,
    crds: 'test/fixtures/operator/crd',
    onEvent: (event) => event.kind === 'warning' && warnings.push(event.message),
  });
  const argv = [
    await programPath('kubectl'),
    `--kubeconfig=${plane.kubeconfig}`,
    `--cache-dir=${download.cacheDirectory}`,
  ];
  const kubectl = (args: string) => runCommand([...argv, ...args.split(' ')]);
  t.deepEqual(warnings, ['redis.example.com is installed without its conversion webhook']);
  t.is(await kubectl('get crd redis.example.com -o=jsonpath={.spec.conversion.strategy}'), 'None');
  await kubectl('create deployment web --image=nginx');
  await eventually(async () => (await kubectl('get pods -o=name')).includes('pod/web-'));
});

programTest('three control planes start together with the code for macOS, and leave nothing', async (t) => {
  const releases = await macReleases([KUBERNETES_VERSION], await realPrograms('etcd', 'kube-apiserver'));
  const download = { mirror: (await serveReleases(t, releases)).mirror, cacheDirectory: await scratchFolder(t) };
  pretendPlatform(t, 'darwin');
  const start = () => startControlPlane({ version: '1.34', download, controllers: false });
  for (const plane of await Promise.all([start(), start(), start()])) {
    t.true('kube-apiserver' in (await processesIn(plane.stateDirectory)));
    await plane.stop();
    t.deepEqual(await processesIn(plane.stateDirectory), {});
  }
});

programTest('a start fails if the API server never consults the webhooks', async (t) => {
  const extraArgs = [{ name: 'disable-admission-plugins', value: 'MutatingAdmissionWebhook' }];
  const starting = startControlPlane({
    binDirectory: await linkPrograms(await scratchFolder(t)),
    controllers: false,
    config: { cluster: { apiServer: { extraArgs } }, init: { timeouts: { kubernetesAPICall: '5s' } } },
    webhooks: 'test/fixtures/operator/webhook',
  });
  await t.throwsAsync(starting, { code: 'timeout', message: /to load each MutatingWebhookConfiguration/ });
});
