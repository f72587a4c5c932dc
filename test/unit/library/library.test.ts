import { X509Certificate } from 'node:crypto';
import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import test from 'ava';
import * as tkadm from 'tkadm';
import { certs, controlPlane, etcd, init, join as joinCluster, kubeconfig } from 'tkadm/phases';
import { withExternalCloud } from '../../../examples/cloud-controller-manager.js';
import { parseYaml } from '../../../lib/base/yaml/parse.js';
import { withSession } from '../../../lib/engine/session.js';
import { etcdComponent } from '../../../lib/model/components/etcd.js';
import { launchOf } from '../../../lib/ports/processes/command.js';
import { runCommand, tryCommand } from '../../hosts/index.js';
import { SELF_CONTAINED, scratchFolder } from '../../support/scratch.js';

const { createHost, createMemoryHost, run } = tkadm;
const FILE_PHASES = [certs, kubeconfig, etcd, controlPlane];
const { cluster } = SELF_CONTAINED;

test('two runs at once on hosts in memory keep their own files and events', async (t) => {
  const runs = ['a', 'b'].map(async (hostname) => {
    const host = await createMemoryHost({ facts: { hostname } });
    const events: string[] = [];
    const onEvent = ({ kind, phase }: tkadm.TkadmEvent) => events.push(`${kind} ${phase}`);
    t.is((await run(FILE_PHASES, { host, onEvent, config: { cluster } })).nodeName, hostname);
    t.deepEqual((await run(FILE_PHASES, { host, config: { cluster } })).changes, []);
    t.regex(
      `${await host.readText('/etc/kubernetes/manifests/etcd.yaml')}`,
      new RegExp(`=${hostname}=https://192.0.2.10`),
    );
    return { events, ca: await host.readText('/etc/kubernetes/pki/ca.crt') };
  });
  const [a, b] = await Promise.all(runs);
  t.deepEqual(a?.events, b?.events);
  t.not(a?.ca, b?.ca);
});

test('a host never falls back to this machine for an operation that it was not given', async (t) => {
  const whole = await createMemoryHost();
  const host = createHost({ ...whole, writeFile: undefined });
  await t.throwsAsync(run([certs], { host, config: SELF_CONTAINED }), {
    code: 'incomplete-host',
    message: /writeFile/,
  });
  const { readStream, writeStream, ...plain } = createHost({});
  for (const operation of Object.values(plain))
    await t.throwsAsync(Reflect.apply(operation, null, []), { code: 'incomplete-host' });
  await t.throwsAsync(readStream('/none')[Symbol.asyncIterator]().next(), { code: 'incomplete-host' });
});

test('the library does not print, exit or listen to the process, whether a run succeeds or fails', async (t) => {
  const script = `const before = String(process.eventNames().map(String));
    const { run } = await import('tkadm');
    const { certs, kubeconfig, init } = await import('tkadm/phases');
    const { fetchKubeletConfig } = await import('tkadm/componentconfigs');
    const options = { root: process.argv[1], config: ${JSON.stringify(SELF_CONTAINED)} };
    await run([certs, kubeconfig], options);
    const failures = await Promise.allSettled([run(init, { ...options, skip: ['none'] }), fetchKubeletConfig({ kubeconfig: '{' })]);
    process.exitCode = String(process.eventNames().map(String)) === before && failures.every(({ reason }) => reason.code) ? 42 : 1;`;
  const result = await tryCommand([process.execPath, '--input-type=module', '-e', script, await scratchFolder(t)]);
  t.like(result, { code: 42, stdout: '', stderr: '' });

  for (const folder of ['lib', 'phases', 'componentconfigs'])
    for (const file of (await readdir(folder, { recursive: true })).filter((name) => name.endsWith('.ts')))
      t.notRegex(
        await readFile(join(folder, file), 'utf8'),
        /\bprocess\.(exit|on|once|stdout|stderr|emitWarning)\b/,
        file,
      );
});

test('the pods as values are the manifests that the phases write', async (t) => {
  const host = await createMemoryHost();
  await run(FILE_PHASES, { host, config: { cluster } });
  const config = tkadm.resolveConfig({ config: { cluster }, hostname: 'node1', address: '192.0.2.10' });
  const pods = tkadm.controlPlanePods({ config });
  t.is(pods.length, 4);
  for (const pod of pods) {
    const written = await host.readText(`/etc/kubernetes/manifests/${pod.metadata?.name}.yaml`);
    t.deepEqual(JSON.parse(JSON.stringify(pod)), parseYaml(`${written}`, 'manifest'));
  }
});

test("a component of one's own is probed at its health endpoint, and needs a proper name", (t) => {
  const component = { name: 'mine', image: 'mine:1', program: 'mine', args: [], health: { url: 'https://[::1]:9/ok' } };
  t.deepEqual(tkadm.staticPod(component).spec?.containers[0]?.livenessProbe?.httpGet, {
    scheme: 'HTTPS',
    host: '::1',
    port: 9,
    path: '/ok',
  });
  t.throws(() => tkadm.staticPod({ ...component, name: '../mine' }), { code: 'invalid-component' });
});

test('certificates are made as values, and only by a CA with its own key', async (t) => {
  const algorithm = 'ECDSA-P256';
  const authority = await tkadm.createCertificateAuthority({ commonName: 'ca', algorithm });
  const wanted = { commonName: 'web', algorithm, addresses: ['10.0.0.1'], usages: ['server'] } as const;
  const leaf = await tkadm.createCertificate({ ...wanted, authority });
  const certificate = new X509Certificate(leaf.certificate);
  t.true(certificate.verify(new X509Certificate(authority.certificate).publicKey));
  t.is(certificate.checkIP('10.0.0.1'), '10.0.0.1');
  t.false(tkadm.matchesPins(leaf.certificate, tkadm.caPins(authority.certificate)));
  for (const bad of [
    { authority: leaf },
    { authority: { ...authority, key: leaf.key } },
    { authority, addresses: ['web'] },
    { authority, validityPeriod: '0s' },
  ])
    await t.throwsAsync(tkadm.createCertificate({ ...wanted, ...bad }), { code: 'invalid-usage' });
});

test('the process executor names each missing program, and refuses what it cannot do', async (t) => {
  const host = await createMemoryHost();
  const executor = { kind: 'process', stateDirectory: '/state' } as const;
  const error = await t.throwsAsync<tkadm.TkadmError>(run(init, { host, executor }), { code: 'missing-program' });
  t.deepEqual(
    error.problems.map(({ subject }) => subject),
    ['kube-apiserver', 'kube-controller-manager', 'kube-scheduler', 'etcd'],
  );
  t.true(error.problems.every(({ hint }) => hint?.includes('https://')));
  t.is(await host.stat('/state'), undefined);
  await t.throwsAsync(run(joinCluster, { host, executor }), { code: 'invalid-usage' });
  await t.throwsAsync(run(init, { host, executor: { ...executor, stateDirectory: '/' } }), { code: 'invalid-usage' });
  await t.throwsAsync(run(init, { host, executor, root: '/other' }), { code: 'invalid-usage' });
  const stray = await tryCommand([process.execPath, 'dist/bin/tkadm.js', 'reset', '--dry-run', '--state-dir=/state']);
  t.regex(stray.stderr, /--state-dir needs --executor process/);
});

test("a process's data stays in the state directory, although the machine has a folder of that name", async (t) => {
  for (const dataDir of ['/var/lib/etcd', '/srv/data']) {
    const host = await createMemoryHost({ files: { [`${dataDir}/member`]: '' } });
    const given = { cluster: { ...cluster, etcd: { local: { dataDir } } } };
    const config = tkadm.resolveConfig({ config: given, hostname: 'node1', address: '192.0.2.10' });
    const { argv } = await withSession({ host, root: '/state' }, (session) =>
      launchOf(session.host, config, etcdComponent(config), 'etcd'),
    );
    t.true(argv.includes(`--data-dir=/state${dataDir}`), argv.join(' '));
  }
});

test("the example's external cloud keeps a node's own kubelet flags", (t) => {
  const nodeIp = { name: 'node-ip', value: '192.0.2.10' };
  for (const workflow of ['init', 'join'] as const) {
    const config = withExternalCloud({ [workflow]: { nodeRegistration: { kubeletExtraArgs: [nodeIp] } } }, workflow);
    t.deepEqual(withExternalCloud(config, workflow), {
      [workflow]: { nodeRegistration: { kubeletExtraArgs: [nodeIp, { name: 'cloud-provider', value: 'external' }] } },
    });
  }
});

test('the example writes PKI and manifests into a folder', async (t) => {
  const folder = await scratchFolder(t);
  t.regex(await runCommand([process.execPath, 'dist/examples/pki-and-manifests.js', folder]), /create \S+\/ca\.key/);
  t.is((await readdir(join(folder, 'etc/kubernetes/manifests'))).length, 4);
});
