import { KUBERNETES_VERSION, type Lab, sharedLab, type TestHost } from '../hosts/index.js';
import {
  CONFIG_PATH,
  clusterDocument,
  flags,
  initDocument,
  kubeletDocument,
  kubeProxyDocument,
  PATCHES_DIRECTORY,
  type ParityCase,
} from '../parity/case.js';
import { PROXY_ENV } from '../parity/cases.js';
import { differences } from '../parity/differences.js';
import { type Tool, writeInput } from '../parity/files.js';
import { accountsMadeEarlyButUnwanted, objectsIn } from '../parity/objects.js';

const CASE: ParityCase = {
  title: 'tokens, taints, component configs, patches and proxy variables',
  env: PROXY_ENV,
  config: [
    initDocument({
      bootstrapTokens: [
        { token: 'abcdef.0123456789abcdef', description: 'for "workers"' },
        { token: 'second.0123456789abcdef', ttl: '0s', usages: ['authentication'], groups: ['system:bootstrappers:b'] },
      ],
      nodeRegistration: { taints: [{ key: 'a.test/b', value: 'c', effect: 'PreferNoSchedule' }] },
      patches: { directory: PATCHES_DIRECTORY },
    }),
    clusterDocument({
      clusterName: 'other',
      controlPlaneEndpoint: '10.213.0.11',
      certificateValidityPeriod: '1000h',
      networking: { dnsDomain: 'corp.test', podSubnet: '10.244.0.0/16', serviceSubnet: '10.100.0.0/16' },
      apiServer: { certSANs: ['api.cluster.test'], extraArgs: flags('profiling=false') },
      scheduler: { extraEnvs: [{ name: 'GOGC', value: '50' }] },
    }),
    kubeletDocument({ maxPods: 50 }),
    kubeProxyDocument({ conntrack: { maxPerCore: 0 }, iptables: { syncPeriod: '90s' } }),
  ],
  patches: {
    'kubeletconfiguration.yaml': { maxPods: 60 },
    'corednsdeployment0.yaml': {
      spec: { template: { spec: { containers: [{ name: 'coredns', env: [{ name: 'A', value: 'b' }] }] } } },
    },
    'corednsdeployment1+merge.yaml': { spec: { replicas: 1 } },
    'corednsdeployment2+json.yaml': [{ op: 'remove', path: '/spec/template/spec/tolerations/0' }],
  },
};

async function initBy(tool: Tool, lab: Lab): Promise<{ host: TestHost; objects: Record<string, unknown> }> {
  const { cp1 } = await lab.up({ cp1: 11 });
  await writeInput(cp1, CASE);
  await cp1.run([tool, 'init', `--config=${CONFIG_PATH}`], { env: CASE.env });
  return { host: cp1, objects: await objectsIn(cp1) };
}

const test = sharedLab(async (lab) => {
  const { host, objects: kubeadm } = await initBy('kubeadm', lab);
  const accounts = await accountsMadeEarlyButUnwanted(host, KUBERNETES_VERSION);
  await host.destroy();
  return { kubeadm, accounts, ...(await initBy('tkadm', lab)) };
});

test(`after a full init with ${CASE.title}, both tools leave the same objects`, async (t, { kubeadm, objects }) => {
  t.deepEqual(differences(kubeadm, objects), []);
  t.truthy(objects['Node /cp1'] && objects['Secret kube-system/bootstrap-token-second']);
});

test("kubeadm's controller manager makes every service account that init makes for it", async (t, { accounts }) => {
  t.deepEqual(accounts, []);
});

test('the addon phases restore what they own, and keep the Corefile and the replicas', async (t, { host, kubeadm }) => {
  const edit = (...args: string[]) => host.kubectl('--namespace=kube-system', ...args);
  await edit('scale', 'deployment/coredns', '--replicas=3');
  await edit('patch', 'configmap/coredns', '--patch={"data":{"Corefile":"mine"}}');
  await edit('patch', 'configmap/kube-proxy', '--patch={"data":{"config.conf":"mine"}}');
  await edit('delete', 'service/kube-dns', 'role/kube-proxy');
  await host.sh(`rm ${PATCHES_DIRECTORY}/corednsdeployment1+merge.yaml`);
  await host.run(['tkadm', 'init', 'phase', 'addon', 'all', `--config=${CONFIG_PATH}`], { env: CASE.env });
  t.deepEqual(
    differences(kubeadm, await objectsIn(host)).map((line) => line.replace(/: kubeadm .*, tkadm/, '')),
    ['ConfigMap kube-system/coredns > data > Corefile "mine"', 'Deployment kube-system/coredns > spec > replicas 3'],
  );
});
