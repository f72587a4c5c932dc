import test from 'ava';
import { kubeProxyConfig } from '../../../componentconfigs/kube-proxy.js';
import { kubeletConfig } from '../../../componentconfigs/kubelet.js';
import { parseConfig } from '../../../lib/index.js';
import { differingKeys } from '../../../lib/node/desired/meaning.js';
import { mergePod } from '../../../lib/node/desired/merge-pod.js';
import {
  KUBERNETES_VERSION,
  PREVIOUS_KUBERNETES_VERSION,
  programPath,
  programTest,
  runCommand,
} from '../../hosts/index.js';
import { configOf } from './support.js';

programTest('the zeros that kubeadm writes are no difference', async (t) => {
  for (const version of [KUBERNETES_VERSION, PREVIOUS_KUBERNETES_VERSION]) {
    const kinds = '--component-configs=KubeletConfiguration,KubeProxyConfiguration';
    const printed = await runCommand([
      await programPath('kubeadm', version),
      'config',
      'print',
      'init-defaults',
      kinds,
    ]);
    const { kubelet, kubeProxy } = parseConfig(printed);
    // kubeadm names a resolver if this machine runs systemd-resolved.
    t.deepEqual(differingKeys({ ...kubelet, resolvConf: undefined }, kubeletConfig.resolve(configOf({}))), []);
    t.deepEqual(differingKeys({ ...kubeProxy }, kubeProxyConfig.resolve(configOf({}))), []);
  }
});

test('a zero that is not the default is a difference, whether it comes or goes', (t) => {
  for (const setting of [
    { conntrack: { maxPerCore: 0 } },
    { conntrack: { tcpEstablishedTimeout: '0s' } },
    { iptables: { localhostNodePorts: false } },
    { eventRecordQPS: 0 },
    { oomScoreAdj: 0 },
    { evictionHard: { 'nodefs.available': '0' } },
    { resolvConf: '' },
  ]) {
    const unset = { conntrack: { maxPerCore: null } };
    t.deepEqual([differingKeys(unset, setting), differingKeys(setting, unset)], Array(2).fill(Object.keys(setting)));
  }
  const pod = (container: object) => ({ spec: { containers: [{ name: 'etcd', ...container }] } });
  const podDifferences = (present, wanted) =>
    mergePod({ written: [], present, wanted }).differences.map(({ name }) => name);
  t.deepEqual(podDifferences(pod({}), pod({ securityContext: { runAsUser: 0 } })), ['securityContext.runAsUser']);
  t.deepEqual(podDifferences(pod({}), pod({ livenessProbe: { initialDelaySeconds: 0 } })), []);
});
