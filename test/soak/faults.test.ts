import { hostTest, joinArguments, sharedLab } from '../hosts/index.js';
import { expectFault, FAULTS } from '../support/faults.js';
import { nodeNames, tkadmJson, withFlag, writeConfig } from '../support/hosts.js';
import { expectWholeCluster } from '../support/kills.js';

const PROMISED_SECONDS = 20;

const alone = sharedLab(async () => undefined);
for (const [title, fault] of Object.entries(FAULTS)) {
  alone(`init names ${title}, and the corrected run succeeds`, async (t, _, lab) => {
    const { cp1 } = await lab.up({ cp1: 11 });
    try {
      const seconds = await expectFault(t, cp1, fault);
      t.log(`named in ${seconds} s`);
      t.true(seconds < PROMISED_SECONDS);
      await cp1.tkadm('init');
      await expectWholeCluster(t, cp1);
    } finally {
      await cp1.destroy();
    }
  });
}

hostTest("join's failures are told apart, and the corrected runs succeed", async (t, lab) => {
  const { cp1, ...workers } = await lab.up({ cp1: 11, w1: 21, w2: 22, w3: 23, w4: 24, w5: 25, w6: 26, w7: 27 });
  const join = joinArguments(await cp1.tkadm('init'));
  const expired = (await cp1.tkadm('token', 'create', '--ttl=1s')).trim();
  await cp1.kubectl(
    'wait',
    '--for=delete',
    '--timeout=1m',
    '--namespace=kube-system',
    `secret/bootstrap-token-${expired.slice(0, 6)}`,
  );
  await cp1.sh(
    `systemd-run node -e 'http.createServer().on("connect", (_, s) => s.end("HTTP/1.1 403 Forbidden\\r\\n\\r\\n")).listen(3128)'`,
  );
  const expectCause = async (host, args, code, env) => {
    const { stdout, seconds } = await host.exec(['tkadm', ...args, '-o', 'json'], { env });
    const { error } = JSON.parse(stdout);
    t.log(`${error?.code} in ${seconds} s: ${error?.message}`);
    t.is(error?.code, code);
    t.true(seconds < PROMISED_SECONDS);
    return error;
  };
  // These could still go away, so join would wait five minutes for them.
  const expectLastingCause = async (host, args, code, env?) => {
    const timeouts = { discovery: '8s', tlsBootstrap: '8s' };
    const config = await writeConfig(host, { JoinConfiguration: { timeouts } });
    return expectCause(host, [...args, '--config', config], code, env);
  };
  const badFlag = await writeConfig(workers.w6, {
    JoinConfiguration: { nodeRegistration: { kubeletExtraArgs: [{ name: 'max-pds', value: '1' }] } },
  });
  await Promise.all([
    expectLastingCause(workers.w1, withFlag(join, '--token', 'zzzzzz.0123456789abcdef'), 'unknown-token'),
    expectLastingCause(workers.w2, withFlag(join, '--token', expired), 'unknown-token'),
    expectLastingCause(workers.w3, withFlag(join, 'join', '10.213.0.99:6443'), 'api-unreachable'),
    expectLastingCause(workers.w4, join, 'proxy-failed', { HTTPS_PROXY: `http://me:password@${cp1.ipv4}:3128` }),
    expectCause(
      workers.w5,
      withFlag(join, '--token', join[3].replace(/\..*/, '.0123456789abcdef')),
      'wrong-token-secret',
    ),
    expectCause(workers.w6, [...join, '--config', badFlag], 'kubelet-failed'),
  ]);
  const { w7, ...corrected } = workers;
  await Promise.all(Object.values(corrected).map((host) => host.tkadm(...join)));

  await cp1.kubectl('delete', 'clusterrolebinding/kubeadm:node-autoapprove-bootstrap');
  const { hint } = await expectLastingCause(w7, join, 'csr-not-approved');
  await cp1.kubectl(.../`kubectl ([^`]+)`/.exec(hint)[1].split(' '));
  await w7.tkadm(...join);
  t.deepEqual(await nodeNames(cp1), ['cp1', ...Object.keys(workers)]);
});

hostTest(
  'a join that starts first shows that it waits, and init and join get through a faulty proxy',
  async (t, lab) => {
    const { cp1, w1, w2 } = await lab.up({ cp1: 11, w1: 21, w2: 22 });
    const token = 'abcdef.0123456789abcdef';
    const early = w2.spawn([
      'tkadm',
      'join',
      `${cp1.ipv4}:6443`,
      '--token',
      token,
      '--discovery-token-unsafe-skip-ca-verification',
    ]);
    await early.waitForOutput('not up yet');
    await cp1.spawn(['node', '/src/dist/test/support/flaky-proxy.js', '1']).waitForOutput('listening');
    const env = { HTTPS_PROXY: `http://${cp1.ipv4}:3128` };
    const faults = async () => (await cp1.readFile('/root/faults.log')).trim().split('\n');

    const join = joinArguments(await cp1.run(['tkadm', 'init', '--token', token], { env }));
    const duringInit = await faults();
    t.deepEqual([...new Set(duringInit)].sort(), ['429', '500', 'drop', 'lose-reply']);
    await w1.run(['tkadm', ...join], { env });
    t.true((await faults()).length > duringInit.length);
    t.log(`${duringInit.length} faults during init, and ${(await faults()).length - duringInit.length} during join`);
    t.is((await early.result).code, 0);
    await expectWholeCluster(t, cp1);
    t.deepEqual(await nodeNames(cp1), ['cp1', 'w1', 'w2']);
  },
);

hostTest('a crash that cures itself is no failure', async (t, lab) => {
  const { cp1 } = await lab.up({ cp1: 11 });
  const apiServer = {
    extraArgs: [{ name: 'token-auth-file', value: '/late/tokens.csv' }],
    extraVolumes: [{ name: 'late', hostPath: '/root/late', mountPath: '/late', pathType: 'DirectoryOrCreate' }],
  };
  const init = cp1.spawn([
    'tkadm',
    'init',
    '--config',
    await writeConfig(cp1, { ClusterConfiguration: { apiServer } }),
  ]);
  await init.waitForOutput('kube-apiserver exited');
  await cp1.writeFile('/root/late/tokens.csv', '');
  const { code, stderr } = await init.result;
  t.is(code, 0, stderr);
});

hostTest('init on a starved host raises no false alarm', async (t, lab) => {
  const { cp1 } = await lab.up({ cp1: 11 });
  await cp1.limitCpu(0.2);
  const { code, seconds, stdout } = await tkadmJson(cp1, 'init');
  t.log(`${seconds} s`);
  t.is(code, 0, stdout);
});
