import { eventually, hostTest, joinArguments, sharedLab } from '../hosts/index.js';
import { expectFault, FAULTS } from '../support/faults.js';
import { nodeFiles, nodeNames, tkadmJson, withFlag, writeConfig } from '../support/hosts.js';
import { expectResume, expectWholeCluster, keysOn, killAt, killPoints } from '../support/kills.js';
import { seeded } from '../support/seeded.js';

const AUDITED = {
  apiServer: {
    extraArgs: [
      { name: 'audit-policy-file', value: '/audit/policy.yaml' },
      { name: 'audit-log-path', value: '/audit/log' },
    ],
    extraVolumes: [{ name: 'audit', hostPath: '/root/audit', mountPath: '/audit' }],
  },
};
const DEAD_WEBHOOK = {
  apiVersion: 'admissionregistration.k8s.io/v1',
  kind: 'ValidatingWebhookConfiguration',
  metadata: { name: 'dead' },
  webhooks: [
    {
      name: 'dead.cluster.test',
      clientConfig: { url: 'https://127.0.0.1:1/' },
      rules: [
        {
          operations: ['*'],
          apiGroups: ['', 'apps', 'rbac.authorization.k8s.io'],
          apiVersions: ['*'],
          resources: ['*'],
        },
      ],
      failurePolicy: 'Fail',
      sideEffects: 'None',
      admissionReviewVersions: ['v1'],
    },
  ],
};

async function auditedRequests(host) {
  const entries = (await host.readFile('/root/audit/log'))
    .split('\n')
    .slice(0, -1)
    .map((line) => JSON.parse(line));
  const ours = entries.filter(({ userAgent }) => userAgent === 'tkadm');
  const writes = ours.filter(({ verb }) => !['get', 'list', 'watch'].includes(verb)).length;
  return { writes, reads: ours.length - writes };
}
const kubeletStart = (host) => host.run(['systemctl', 'show', '--property=InvocationID', 'kubelet']);

const finished = sharedLab(async (lab) => {
  const { cp1, w1 } = await lab.up({ cp1: 11, w1: 21 });
  await cp1.sh(
    `mkdir /root/audit && echo '{"apiVersion":"audit.k8s.io/v1","kind":"Policy","rules":[{"level":"Metadata"}]}' >/root/audit/policy.yaml`,
  );
  const init = ['init', '--config', await writeConfig(cp1, { ClusterConfiguration: AUDITED })];
  const join = joinArguments(await cp1.run(['tkadm', ...init], { env: { NO_PROXY: 'remembered.test' } }));
  return { cp1, w1, init, join };
});

finished(
  'a killed join finishes, and then only verifies, even with a token that is gone',
  async (t, { cp1, w1, join }) => {
    const points = killPoints('worker', 3, seeded(1));
    for (const point of points.slice(1)) await killAt(w1, join, point);
    await w1.tkadm(...join);
    t.deepEqual(await nodeNames(cp1), ['cp1', 'w1']);

    const before = [await nodeFiles(w1), await kubeletStart(w1)];
    t.like(await tkadmJson(w1, ...withFlag(join, '--token', 'zzzzzz.0123456789abcdef')), {
      code: 0,
      json: { changes: [] },
    });
    const elsewhere = withFlag(join, '--discovery-token-ca-cert-hash', `sha256:${'0'.repeat(64)}`);
    for (const args of [elsewhere, [...join, '--node-name=other'], ['init']])
      t.is((await tkadmJson(w1, ...args)).json.error?.code, 'already-set-up');
    t.deepEqual([await nodeFiles(w1), await kubeletStart(w1)], before);
  },
);

finished('init with another config changes nothing, and says what differs', async (t, { cp1, init }) => {
  const before = await nodeFiles(cp1);
  const { json } = await tkadmJson(cp1, ...init, '--service-dns-domain=other.test');
  t.like(json.error, {
    code: 'already-set-up',
    problems: [
      { subject: 'networking.dnsDomain', message: 'is "cluster.local" here, and "other.test" in this config' },
    ],
  });
  t.is(await nodeFiles(cp1), before);
});

finished(
  'a second init writes nothing and brings nothing back, also behind a dead webhook',
  async (t, { cp1, init, join }) => {
    await cp1.kubectl('taint', 'node', 'cp1', 'node-role.kubernetes.io/control-plane-');
    await cp1.kubectl('delete', '--namespace=kube-system', 'daemonset/kube-proxy');
    await cp1.apply(DEAD_WEBHOOK);
    const tryWrite = [
      'kubectl',
      '--kubeconfig=/etc/kubernetes/admin.conf',
      'create',
      'configmap',
      'x',
      '--dry-run=server',
    ];
    await eventually(async () => /failed calling webhook/.test((await cp1.exec(tryWrite)).stderr), {
      what: 'the webhook to refuse writes',
    });
    const before = { files: await nodeFiles(cp1), kubelet: await kubeletStart(cp1), ...(await auditedRequests(cp1)) };
    t.true(before.writes > 20);

    const { code, json, stderr, seconds } = await tkadmJson(cp1, ...init);
    t.log(`the second init took ${seconds} s`);
    t.is(code, 0, stderr);
    t.deepEqual(json.changes, []);
    t.notRegex(stderr, /left alone/);
    t.deepEqual(joinArguments(json.joinCommand), join);
    await eventually(async () => (await auditedRequests(cp1)).reads > before.reads, {
      what: "the second init's reads in the audit log",
    });
    t.like(before, {
      files: await nodeFiles(cp1),
      kubelet: await kubeletStart(cp1),
      writes: (await auditedRequests(cp1)).writes,
    });
    await cp1.kubectl('delete', 'validatingwebhookconfiguration/dead');
  },
);

finished('a named phase still writes, and a hand edit is reported and kept', async (t, { cp1, init }) => {
  await cp1.tkadm('init', 'phase', 'addon', 'kube-proxy', ...init.slice(1));
  t.regex(await cp1.kubectl('get', '--namespace=kube-system', 'daemonsets', '-o=name'), /kube-proxy/);
  await cp1.sh('echo "maxPods: 7" >>/var/lib/kubelet/config.yaml');
  t.regex(
    (await cp1.exec(['tkadm', ...init])).stderr,
    /\/var\/lib\/kubelet\/config.yaml is not as this config makes it/,
  );
  t.regex(await cp1.readFile('/var/lib/kubelet/config.yaml'), /maxPods: 7/);
});

finished('a second init does not give a revoked admin.conf its rights back', async (t, { cp1, init }) => {
  await cp1.kubectl('delete', 'clusterrolebinding/kubeadm:cluster-admins');
  await eventually(
    () =>
      cp1.kubectl('get', 'nodes').then(
        () => false,
        () => true,
      ),
    { what: 'the rights to go' },
  );
  const { code, json } = await tkadmJson(cp1, ...init);
  t.deepEqual([code, json.changes], [0, []]);
  await t.throwsAsync(cp1.kubectl('get', 'nodes'), { message: /Forbidden/ });
});

finished('without its record, a control plane is left alone even with preflight ignored', async (t, { cp1, init }) => {
  await cp1.sh('cd /etc/kubernetes && rm tkadm/state.json kubelet.conf');
  await cp1.tkadm('init', 'phase', 'kubeconfig', 'kubelet', ...init.slice(1));
  const before = await nodeFiles(cp1);
  t.is((await tkadmJson(cp1, 'init', '--ignore-preflight-errors=all')).json.error?.code, 'already-set-up');
  t.is(await nodeFiles(cp1), before);
});

hostTest(
  'init survives a full disk, two faults, a signal and a kill, with no reset and the same keys',
  async (t, lab) => {
    const { cp1 } = await lab.up({ cp1: 11 });
    await cp1.sh('mount -t tmpfs -o size=48k tmpfs /etc/kubernetes');
    t.like((await tkadmJson(cp1, 'init')).json.error, {
      code: 'unwritable-file',
      hint: 'The disk is full. Free some space, and run the same command again.',
    });
    const lastLines = (
      await cp1.sh(`find /etc/kubernetes/pki -type f -exec sh -c 'echo "$1 $(tail -n 1 "$1")"' - {} ';'`)
    )
      .trim()
      .split('\n');
    t.true(lastLines.length > 2);
    for (const line of lastLines) t.regex(line, /\.(crt|key|pub) -----END [A-Z ]+-----$/);
    const keys = await keysOn(cp1);
    await cp1.sh('mount -o remount,size=4m /etc/kubernetes');

    await expectFault(t, cp1, FAULTS['a misspelt etcd flag, which also takes the API server down']);
    // This etcd runs, but where no API server finds it. The corrected run has to end it.
    const misplaced = { local: { extraArgs: [{ name: 'listen-client-urls', value: 'https://127.0.0.1:2479' }] } };
    const misspelt = FAULTS['a misspelt API server flag'];
    await expectFault(t, cp1, { ...misspelt, cluster: { ...misspelt.cluster, etcd: misplaced } });
    await eventually(() => cp1.sh('ss -Hltn sport = :2479'), { what: 'the misplaced etcd' });

    const init = ['init', '--apiserver-cert-extra-sans=corrected.test'];
    const first = cp1.spawn(['tkadm', ...init]);
    await first.waitForOutput('[wait-control-plane]');
    await first.kill('SIGSTOP');
    t.is((await tkadmJson(cp1, ...init)).json.error?.code, 'already-running');
    await first.kill('SIGTERM');
    await first.kill('SIGCONT');
    t.regex((await first.result).stderr, /Stopped before the end/);

    await expectResume(t, cp1, init, { after: 'bootstrap-token', milliseconds: 20 });
    await expectWholeCluster(t, cp1);
    t.like(await keysOn(cp1), keys);
    t.is(await cp1.kubectl('--tls-server-name=corrected.test', 'get', '--raw=/readyz'), 'ok');
  },
);
