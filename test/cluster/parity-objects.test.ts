import { hostTest, type Lab } from '../hosts/index.js';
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
import { objectsIn } from '../parity/objects.js';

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

async function objectsBy(tool: Tool, lab: Lab): Promise<Record<string, unknown>> {
  const { cp1 } = await lab.up({ cp1: 11 });
  await writeInput(cp1, CASE);
  await cp1.run([tool, 'init', `--config=${CONFIG_PATH}`], { env: CASE.env });
  const objects = await objectsIn(cp1);
  await cp1.destroy();
  return objects;
}

hostTest(`after a full init with ${CASE.title}, both tools leave the same objects`, async (t, lab) => {
  const kubeadm = await objectsBy('kubeadm', lab);
  for (const name of ['Node /cp1', 'Deployment kube-system/coredns', 'Secret kube-system/bootstrap-token-second']) {
    t.truthy(kubeadm[name], name);
  }
  t.deepEqual(differences(kubeadm, await objectsBy('tkadm', lab)), []);
});
