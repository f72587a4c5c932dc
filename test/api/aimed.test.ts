// Phases that a workstation aims at a cluster which is in use.
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join as joinPath } from 'node:path';
import test from 'ava';
import { createHost, createMemoryHost, createToken, definePhase, parseConfig, run } from 'tkadm';
import * as phases from 'tkadm/phases';
import { programTest, runCommand } from '../hosts/index.js';
import { linkPrograms } from '../support/programs.js';

const { addon, bootstrapToken, certs, coreDns, init, kubeProxy, showJoinCommand, uploadConfig } = phases;
const folder = await mkdtemp(joinPath(tmpdir(), 'tkadm-test-'));
const POD_SUBNET = '10.244.0.0/16';
let started: ReturnType<typeof start> | undefined;

async function start() {
  const binDirectory = await linkPrograms(folder);
  const cluster = {
    networking: { podSubnet: POD_SUBNET, dnsDomain: 'shop.test' },
    dns: { disabled: false },
    proxy: { disabled: false },
  };
  const config = { cluster, kubelet: { maxPods: 77 }, kubeProxy: { mode: 'ipvs' } };
  const plane = await phases.startControlPlane({ binDirectory, config });
  const kubectl = (...args) =>
    runCommand([
      `${binDirectory}/kubectl`,
      `--kubeconfig=${plane.kubeconfig}`,
      `--cache-dir=${folder}`,
      '-n=kube-system',
      ...args,
    ]);
  const entry = async (name, key) => JSON.parse(await kubectl('get', `cm/${name}`, '-o=json')).data[key];
  const edit = async (name, key, change) =>
    kubectl('patch', `cm/${name}`, '-p', JSON.stringify({ data: { [key]: change(await entry(name, key)) } }));
  await edit('kubeadm-config', 'ClusterConfiguration', (text) => `# kept by hand\n${text}`);
  await edit('kube-proxy', 'config.conf', (text) => text.replace(POD_SUBNET, '""'));
  await kubectl('set', 'env', 'ds/kube-proxy', 'NO_PROXY=.shop.test');
  await kubectl('set', 'image', 'deploy/coredns', 'coredns=mirror.test/coredns:v1');
  return { ...plane, kubectl, entry };
}

function shared() {
  started ??= start();
  return started;
}

test.after.always(async () => {
  await (await started)?.stop();
  await rm(folder, { recursive: true });
});

/** A Mac behind a proxy. Only its connections are real. */
async function workstation(files = {}) {
  const facts = { platform: 'darwin', hostname: "Ops' Laptop", env: { HTTP_PROXY: 'http://proxy.test:3128' } };
  const host = createHost({ ...(await createMemoryHost({ facts, files })), connect: createHost().connect });
  return { host, kubeconfig: (await shared()).kubeconfigText };
}

programTest('each exported phase, run alone, changes nothing or says what it needs', async (t) => {
  const exported = Object.entries(phases).filter(([, value]) => value.summary);
  const own = phases.componentKubeconfig({ component: 'mine', user: 'mine' }).phase;
  const outcomes = {};
  for (const [name, phase] of [...exported, ['componentKubeconfig', own]]) {
    const options = { ...(await workstation()), uploadCerts: true };
    outcomes[name] = await run(phase, options).then(
      ({ changes }) => changes,
      ({ code, hint }) => (code === 'not-a-control-plane' ? hint.match(/`(.+?)`/)[1] : code),
    );
    t.is(await options.host.list('/etc'), undefined, name);
  }
  t.deepEqual(outcomes, {
    addon: [],
    coreDns: [],
    kubeProxy: [],
    uploadConfig: [],
    showJoinCommand: [],
    bootstrapToken: 'init.bootstrapTokens',
    markControlPlane: 'nodeRegistration.name',
    certs: 'host',
    componentKubeconfig: 'host',
    controlPlane: 'host',
    etcd: 'host',
    kubeconfig: 'host',
    kubeletFinalize: 'host',
    kubeletStart: 'host',
    preflight: 'host',
    uploadCerts: 'host',
    waitControlPlane: 'host',
  });
});

programTest('a control plane of another cluster does not upload its own keys', async (t) => {
  const { kubeconfig, host } = await workstation();
  const linux = createHost({ ...host, facts: (await createMemoryHost()).facts });
  await run([certs, phases.kubeconfig, phases.controlPlane], { host: linux });
  await t.throwsAsync(run(phases.uploadCerts, { host: linux, kubeconfig, uploadCerts: true }), {
    code: 'not-a-control-plane',
  });
  t.deepEqual((await run([uploadConfig, addon], { host: linux, kubeconfig })).changes, []);
});

programTest("a caller's phase gets the stored config, and nothing of the workstation", async (t) => {
  const { server, kubernetesVersion } = await shared();
  const look = definePhase({
    name: 'look',
    summary: 'Look',
    run: ({ config, outputs }) => void Object.assign(outputs, { seen: config }),
  });
  const result = await run(look, { ...(await workstation()), config: { cluster: { clusterName: 'mine' } } });
  t.like(result, { server, kubernetesVersion, nodeName: '', kubeconfigText: undefined });
  t.like(result.seen, {
    cluster: { clusterName: 'mine', networking: { podSubnet: POD_SUBNET } },
    node: { proxyVariables: undefined },
    given: { kubelet: { maxPods: 77 }, kubeProxy: { mode: 'ipvs' } },
  });
});

programTest('credentials that may not read the config run no phase that writes from it', async (t) => {
  const options = { ...(await workstation()), kubeconfig: await (await shared()).kubeconfigFor({ user: 'nobody' }) };
  await t.throwsAsync(run(coreDns, options), { code: 'config-forbidden' });
  const warnings = [];
  const onEvent = (event) => event.kind === 'warning' && warnings.push(event.message);
  await run({ name: 'mine', summary: 'Mine', run() {} }, { ...options, onEvent });
  t.regex(warnings.join(), /default configuration/);
});

programTest('a slip in a component config that a program gives is named', async (t) => {
  const warnings = [];
  const onEvent = (event) => event.kind === 'warning' && warnings.push(event.hint);
  await run(kubeProxy, { ...(await workstation()), dryRun: true, onEvent, config: { kubeProxy: { mode: 'ipvss' } } });
  t.deepEqual(warnings, ['Write ipvs.']);
});

programTest("what is missing is made from the cluster's config", async (t) => {
  const { kubectl, entry, server } = await shared();
  await kubectl('delete', 'cm/coredns', 'cm/kube-proxy');
  const { changes } = await run(addon, await workstation());
  t.deepEqual(
    changes.map(({ action }) => action),
    ['create', 'create'],
  );
  t.regex(await entry('coredns', 'Corefile'), /kubernetes shop\.test/);
  t.true((await entry('kube-proxy', 'kubeconfig.conf')).includes(`server: ${server}`));
});

programTest("the caller's config changes only what it names, and only once", async (t) => {
  const { kubectl, entry } = await shared();
  const config = {
    cluster: { imageRepository: 'other.test' },
    kubelet: { podPidsLimit: 99 },
    kubeProxy: { ipvs: { strictARP: true } },
  };
  const options = { ...(await workstation()), config };
  await run([kubeProxy, uploadConfig], options);
  t.regex(await entry('kubeadm-config', 'ClusterConfiguration'), /imageRepository: other\.test.*podSubnet: 10\.244/s);
  t.regex(await entry('kubelet-config', 'kubelet'), /maxPods: 77.*podPidsLimit: 99/s);
  t.regex(await entry('kube-proxy', 'config.conf'), /strictARP: true/);
  t.regex(await kubectl('get', 'ds/kube-proxy', '-o=yaml'), /restartedAt.*NO_PROXY.*image: other\.test\/kube-proxy/s);
  t.deepEqual((await run([kubeProxy, uploadConfig], options)).changes, []);
});

programTest("a tunnel's address gets into neither cluster-info nor a join config", async (t) => {
  const { kubectl, server, kubeconfigText } = await shared();
  const options = { ...(await workstation()), kubeconfig: kubeconfigText.replace('127.0.0.1', 'localhost') };
  const config = { init: { bootstrapTokens: [{ token: 'abcdef.0123456789abcdef' }] } };
  const result = await run([bootstrapToken, showJoinCommand], { ...options, config });
  t.notRegex(await kubectl('get', 'cm/cluster-info', '-n=kube-public', '-o=yaml'), /localhost/);
  for (const { joinConfig } of [result, await createToken(options)])
    t.is(joinConfig.join.discovery.bootstrapToken.apiServerEndpoint, new URL(server).host);
});

programTest('an addon that the cluster is without stays away, until init is asked for it by name', async (t) => {
  const { kubectl, entry } = await shared();
  const options = await workstation();
  await kubectl('delete', 'ds/kube-proxy');
  await run(init, { ...options, only: 'upload-config', skip: ['addon/kube-proxy'] });
  t.regex(await entry('kubeadm-config', 'ClusterConfiguration'), /podSubnet.*proxy:\n {2}disabled: true/s);
  t.deepEqual((await run([uploadConfig, addon], options)).changes, []);
  t.like((await run(init, { ...options, only: 'addon/kube-proxy' })).changes, [
    { action: 'create', target: 'DaemonSet kube-system/kube-proxy' },
  ]);
});

programTest("init's upload-config with a file replaces the stored config, even a damaged one", async (t) => {
  const { kubectl, entry, kubernetesVersion } = await shared();
  await kubectl('patch', 'cm/kubeadm-config', '-p={"data":{"ClusterConfiguration":"{"}}');
  await t.throwsAsync(run(uploadConfig, await workstation()), { code: 'invalid-config' });
  const config = parseConfig('apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\nclusterName: anew');
  await run(init, { ...(await workstation()), only: 'upload-config', config });
  const stored = await entry('kubeadm-config', 'ClusterConfiguration');
  t.true(stored.includes('clusterName: anew') && stored.includes(`kubernetesVersion: ${kubernetesVersion}`));
  t.notRegex(stored, /podSubnet/);
});
