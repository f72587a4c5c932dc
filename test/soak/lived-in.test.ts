// A cluster that kubeadm 1.33 made, and whose files were then edited by hand. Each test goes on from the one before.

import { KUBELET_OWN_DEFAULTS } from '../../lib/model/schema/kubelet-defaults.js';
import { fieldsOf, meanTheSame } from '../../lib/node/desired/fields.js';
import {
  addUpgradeImages,
  eventually,
  installPodNetwork,
  joinArguments,
  KUBERNETES_VERSION,
  PREVIOUS_KUBERNETES_VERSION,
  sharedLab,
  type TestHost,
} from '../hosts/index.js';
import { nodeFiles, tkadmJson, writeConfig } from '../support/hosts.js';
import { statusProblems } from '../support/repairs.js';
import { manifest, processIds, restartedSince, serverVersion, storedConfig, TARGET } from '../support/rollouts.js';

const KEY_FILE = '/etc/kubernetes/enc/enc.yaml';
const KUBELET_CONFIG = '/var/lib/kubelet/config.yaml';
const API_MANIFEST = '/etc/kubernetes/manifests/kube-apiserver.yaml';

const encryption = (secret: string) => `apiVersion: apiserver.config.k8s.io/v1
kind: EncryptionConfiguration
resources:
  - resources: [secrets]
    providers:
      - aescbc: { keys: [{ name: key1, secret: ${btoa(secret.repeat(32))} }] }
      - identity: {}
`;

const withEdits = (text: string) =>
  text
    .replace(
      '    - kube-apiserver\n',
      `$&    - --encryption-provider-config=${KEY_FILE}  # for the audit
    - --audit-policy-file=/etc/kubernetes/enc/audit.yaml
    - --audit-log-path
    - /var/log/kubernetes/audit.log
`,
    )
    .replace(
      '    volumeMounts:\n',
      '$&    - { name: enc, mountPath: /etc/kubernetes/enc, readOnly: true }\n    - { name: audit-log, mountPath: /var/log/kubernetes, readOnly: false }\n',
    )
    .replace(
      '  volumes:\n',
      '$&  - { name: enc, hostPath: { path: /etc/kubernetes/enc } }\n  - { name: audit-log, hostPath: { path: /var/log/kubernetes, type: DirectoryOrCreate } }\n',
    );

const clusterTest = sharedLab(async (lab) => {
  const { cp1, w1 } = await lab.up({ cp1: 11, w1: 21 }, { version: PREVIOUS_KUBERNETES_VERSION });
  await addUpgradeImages(cp1);
  const ClusterConfiguration = {
    kubernetesVersion: `v${PREVIOUS_KUBERNETES_VERSION}`,
    networking: { podSubnet: '10.244.0.0/16' },
    scheduler: { extraArgs: [{ name: 'v', value: '2' }] },
  };
  const config = await writeConfig(cp1, { ClusterConfiguration, KubeletConfiguration: { eventBurst: 77 } });
  await w1.kubeadm(...joinArguments(await cp1.kubeadm('init', '--config', config, '--skip-phases=addon/kube-proxy')));
  await installPodNetwork(cp1, [cp1, w1]);
  await cp1.writeFile(KEY_FILE, encryption('a'), 0o600);
  await cp1.writeFile(
    '/etc/kubernetes/enc/audit.yaml',
    'apiVersion: audit.k8s.io/v1\nkind: Policy\nrules: [{ level: Metadata, resources: [{ resources: [secrets] }] }]\n',
  );
  await cp1.writeFile(API_MANIFEST, withEdits(await cp1.readFile(API_MANIFEST)), 0o600);
  await w1.sh(`echo 'maxPods: 42' >>${KUBELET_CONFIG}; systemctl restart kubelet`);
  await eventually(() => cp1.run(['pgrep', '-f', '^kube-apiserver .*encryption-provider']), {
    what: 'the edited API server',
  });
  await eventually(() => cp1.kubectl('create', 'secret', 'generic', 'first', '--from-literal=word=swordfish'), {
    what: 'a Secret',
  });
  return { cp1, w1 };
});

const configOf = async (cp1: TestHost, { name }: TestHost) =>
  JSON.parse(await cp1.kubectl('get', `--raw=/api/v1/nodes/${name}/proxy/configz`)).kubeletconfig;

/** The first Secret is readable, a new one is encrypted and audited, and the worker has its own limit. */
async function expectAllThree(t, cp1: TestHost, w1: TestHost, name: string) {
  t.is(atob(await cp1.kubectl('get', 'secret', 'first', '-o=jsonpath={.data.word}')), 'swordfish');
  await cp1.kubectl('create', 'secret', 'generic', name, '--from-literal=word=swordfish');
  t.is(await cp1.sh('cat /var/lib/etcd/member/wal/*.wal | grep -ac swordfish || true'), '0\n');
  await eventually(async () => (await cp1.readFile('/var/log/kubernetes/audit.log')).includes(`"name":"${name}"`), {
    what: 'the audit log',
  });
  t.is((await eventually(() => configOf(cp1, w1), { what: "the worker's kubelet" })).maxPods, 42);
}

clusterTest("the kubelet's own defaults are those of a real kubelet", async (t, { cp1 }) => {
  const real = fieldsOf(await eventually(() => configOf(cp1, cp1), { what: 'the kubelet' }));
  // The config sets the first, and the test hosts give the others as flags.
  const isSet = /^(eventBurst|evictionHard|imageGCHighThresholdPercent|failSwapOn)/;
  const wrong = [...fieldsOf(KUBELET_OWN_DEFAULTS)].filter(
    ([key, field]) => !isSet.test(field.name) && !meanTheSame(field, real.get(key)),
  );
  t.deepEqual(
    wrong.map(([key, { name }]) => [name, real.get(key)?.value]),
    [],
  );
});

clusterTest(
  'a file that only adds a name keeps the encryption, the audit log and the stored flags',
  async (t, { cp1, w1 }) => {
    const before = await manifest(cp1, 'kube-apiserver');
    const file = await writeConfig(cp1, { ClusterConfiguration: { apiServer: { certSANs: ['api.example.test'] } } });
    const printed = await cp1.tkadm('apply', '--yes', '--config', file);
    t.log(printed);
    t.regex(printed, /Keeping what the file does not mention .*scheduler\.extraArgs\[v\]/);
    t.regex(printed, /Keeping the edits in \S+kube-apiserver.yaml: --encryption-provider-config, /);
    t.is(await manifest(cp1, 'kube-apiserver'), before);
    t.is(await cp1.kubectl('--tls-server-name=api.example.test', 'get', '--raw=/readyz'), 'ok');
    await expectAllThree(t, cp1, w1, 'applied');
  },
);

clusterTest('encryption is neither pruned nor restarted with another key', async (t, { cp1 }) => {
  const [before, running] = [await nodeFiles(cp1), await processIds(cp1)];
  const pruned = (await tkadmJson(cp1, 'apply', '--yes', '--prune')).json.error;
  t.like(pruned, { code: 'encryption-in-use' });
  t.regex(
    pruned.message,
    /secrets\/default\/applied, which is encrypted by aescbc with the key key1\. It would have no --enc/,
  );
  t.is(await nodeFiles(cp1), before);

  await cp1.writeFile(KEY_FILE, encryption('b'), 0o600);
  const upgraded = (await tkadmJson(cp1, 'upgrade', 'apply', TARGET, '--yes')).json.error;
  await cp1.writeFile(KEY_FILE, encryption('a'), 0o600);
  t.regex(`${upgraded?.code} ${upgraded?.message}`, /^encryption-in-use .*enc\.yaml has no provider and key/);
  t.deepEqual(await restartedSince(cp1, running), []);
});

clusterTest('an upgrade keeps all three', async (t, { cp1, w1 }) => {
  await cp1.use(KUBERNETES_VERSION, { only: 'programs' });
  const { code, stdout, stderr } = await cp1.exec(['tkadm', 'upgrade', 'apply', TARGET, '--yes']);
  t.log(stdout, stderr);
  t.is(code, 0);
  t.deepEqual(stdout.match(/Keeping the edits in \S+/g), [
    'Keeping the edits in /etc/kubernetes/manifests/kube-apiserver.yaml:',
  ]);
  await w1.tkadm('upgrade', 'node');
  await w1.use(KUBERNETES_VERSION, { only: 'programs' });
  const running = await processIds(cp1);
  await Promise.all([cp1, w1].map((host) => host.sh('systemctl restart kubelet')));
  // A newer kubelet hashes the static pods differently, and so replaces them all.
  const isReplaced = async () => (await restartedSince(cp1, running)).length === Object.keys(running).length;
  await eventually(isReplaced, { what: 'the new kubelet to replace the pods', timeout: 120_000 });
  await eventually(() => cp1.tkadm('status'), { what: 'the control plane', timeout: 180_000 });
  t.is(await serverVersion(cp1), TARGET);
  t.regex(await cp1.sh('cat /etc/kubernetes/tmp/tkadm-replaced/*'), /# for the audit/);
  await expectAllThree(t, cp1, w1, 'upgraded');
});

clusterTest(
  "the commands in status's hint make the edits part of the config, and restart nothing",
  async (t, { cp1, w1 }) => {
    for (const host of [cp1, w1]) {
      const [{ hint }] = await statusProblems(host, 'files');
      const [exporting, applying] = [...hint.matchAll(/`(.*?)`/g)].map(([, command]) => command);
      const running = await processIds(host);
      t.log(await host.sh(`cd /root; ${exporting}; cat cluster.yaml; tkadm config validate --config cluster.yaml`));
      const { stdout } = await host.exec([
        'tkadm',
        'apply',
        '--config=/root/cluster.yaml',
        '--prune',
        '--dry-run',
        '-o=json',
      ]);
      t.deepEqual(
        JSON.parse(stdout).changes.filter(({ port, target }) => port === 'host' && !target.includes('/tkadm')),
        [],
      );
      await host.sh(`cd /root; ${applying} --yes && tkadm apply --yes --prune`);
      t.deepEqual([await restartedSince(host, running), await statusProblems(host, 'files')], [[], []]);
    }
    t.regex(await storedConfig(cp1), /encryption-provider-config/);
    await expectAllThree(t, cp1, w1, 'exported');
  },
);

clusterTest('what a prune takes out of the config also leaves the worker', async (t, { cp1, w1 }) => {
  await cp1.tkadm('apply', '--yes', '--prune', '--config', await writeConfig(cp1, { KubeletConfiguration: {} }));
  await w1.tkadm('apply', '--yes');
  t.notRegex(await w1.readFile(KUBELET_CONFIG), /eventBurst/);
  await expectAllThree(t, cp1, w1, 'pruned');
});
