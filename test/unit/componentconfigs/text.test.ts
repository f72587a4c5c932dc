import type { V1ConfigMap } from '@kubernetes/client-node';
import test from 'ava';
import { kubeletConfig, kubeProxyConfig } from '../../../componentconfigs/index.js';
import { parseYaml } from '../../../lib/base/yaml/parse.js';
import { withSession } from '../../../lib/engine/session.js';
import { parseConfig } from '../../../lib/index.js';
import { KUBELET_CONFIG } from '../../../lib/model/paths.js';
import { withZeroValues } from '../../../lib/model/schema/component-types.js';
import { differingKeys } from '../../../lib/node/desired/meaning.js';
import { writeKubeletFiles } from '../../../lib/node/kubelet/files.js';
import {
  KUBERNETES_VERSION,
  PREVIOUS_KUBERNETES_VERSION,
  programPath,
  programTest,
  runCommand,
} from '../../hosts/index.js';
import { imaginaryNode } from '../../support/imaginary-node.js';
import { tkadm } from '../cli/support.js';
import { configOf } from '../upgrade/support.js';

const HASH = 'kubeadm.kubernetes.io/component-config.hash';
const KUBELET = { apiVersion: 'kubelet.config.k8s.io/v1beta1', kind: 'KubeletConfiguration' };
const kubeletFile = (fields: object) => JSON.stringify({ ...KUBELET, ...fields });

programTest("config print gives kubeadm's text, to the byte", async (t) => {
  for (const line of [
    ['init-defaults', '--component-configs=KubeletConfiguration,KubeProxyConfiguration'],
    ['init-defaults', '--component-configs=KubeProxyConfiguration,KubeletConfiguration'],
    ['join-defaults'],
    ['reset-defaults'],
    ['upgrade-defaults'],
  ]) {
    const { stdout } = await tkadm('config', 'print', ...line);
    for (const version of [KUBERNETES_VERSION, PREVIOUS_KUBERNETES_VERSION]) {
      const theirs = await runCommand([await programPath('kubeadm', version), 'config', 'print', ...line]);
      // kubeadm names a resolver if this machine runs systemd-resolved.
      t.is(stdout, theirs.replace(/^resolvConf: .*\n/m, '').replace(': 1.33.0\n', ': 1.34.0\n'));
    }
  }
});

test('from 1.37 kube-proxy gets the mode iptables, unless the config names another', (t) => {
  const modeOf = (kubernetesVersion: string, kubeProxy?) =>
    kubeProxyConfig.resolve(configOf({ cluster: { kubernetesVersion }, kubeProxy })).mode;
  t.deepEqual(
    [modeOf('v1.36.0'), modeOf('v1.37.0'), modeOf('v1.37.0', { mode: '' }), modeOf('v1.37.0', { mode: 'nftables' })],
    ['', 'iptables', 'iptables', 'nftables'],
  );
});

test("the kubelet's fields from after 1.34 are known, checked and kept", (t) => {
  const fields = { tlsCurvePreferences: [29], memoryReservationPolicy: 'None', defaultPodSysctls: { 'net.a': '1' } };
  const config = parseConfig(kubeletFile(fields));
  t.deepEqual(config.source?.warnings, []);
  t.like(kubeletConfig.resolve(configOf(config)), fields);
  t.throws(() => parseConfig(kubeletFile({ tlsCurvePreferences: ['X25519'] })), { message: /tlsCurvePreferences/ });
});

test("an empty value that turns a default off is dropped from a file as by kubeadm, but kept in a cluster's config", (t) => {
  const fields = { enforceNodeAllocatable: [], evictionHard: {} };
  const config = parseConfig(kubeletFile(fields));
  t.deepEqual(config.kubelet, KUBELET);
  t.deepEqual(
    config.source?.warnings.map(({ subject }) => subject),
    Object.keys(fields),
  );
  const { enforceNodeAllocatable, evictionHard } = kubeletConfig.resolve(configOf({ kubelet: fields }));
  t.deepEqual({ enforceNodeAllocatable, evictionHard }, fields);
});

test('a config without zero values does not differ from the same one with them', (t) => {
  const kubelet = {
    ...KUBELET,
    syncFrequency: '90s',
    readOnlyPort: 0,
    tlsCipherSuites: [],
    registerWithTaints: [{ key: 'a', value: '', effect: 'NoSchedule' }],
    reservedMemory: [{ limits: { memory: '1024Mi' } }],
  };
  const resolved = kubeletConfig.resolve(configOf({ kubelet }));
  const { reservedMemory, registerWithTaints } = resolved;
  t.deepEqual(
    [reservedMemory, registerWithTaints],
    [[{ numaNode: 0, limits: { memory: '1Gi' } }], [{ key: 'a', effect: 'NoSchedule' }]],
  );
  t.deepEqual(differingKeys({ ...resolved, logging: undefined, ...kubelet }, resolved), []);
  t.deepEqual(differingKeys({ ...resolved, enforceNodeAllocatable: [] }, resolved), ['enforceNodeAllocatable']);
});

test("a second init keeps another spelling of the kubelet's settings, and an upgrade writes kubeadm's", async (t) => {
  const old = kubeletFile({ containerRuntimeEndpoint: configOf({}).node.criSocket, maxPods: 7 });
  const { host } = await imaginaryNode(t, { files: { [KUBELET_CONFIG]: old } });
  const write = (maxPods: number, version?: string) =>
    withSession({ host }, async (session) => {
      await writeKubeletFiles(session.host, configOf({}), withZeroValues({ ...KUBELET, maxPods }), version);
      return (await session.host.readText(KUBELET_CONFIG)) ?? '';
    });
  t.is(await write(7), old);
  t.regex(await write(7, 'v1.34.3'), /^syncFrequency: 0s$/m);
  t.regex(await write(8), /^maxPods: 8$/m);
});

test("an upgrade fills in kube-proxy's ConfigMap, keeps its edits, and signs only one that had none", async (t) => {
  const generated = kubeProxyConfig.configMap(configOf({}));
  const config = configOf({ cluster: { kubernetesVersion: 'v1.37.0' } });
  async function refreshed(live) {
    const updates: V1ConfigMap[] = [];
    const cluster = { update: async (_ref, edit) => updates.push(edit(live)) };
    await kubeProxyConfig.refresh({ config, cluster: cluster as never });
    return updates[0] ?? {};
  }
  const expected = kubeProxyConfig.configMap(config);
  t.deepEqual(await refreshed(generated), {
    data: expected.data,
    metadata: { annotations: { [HASH]: expected.metadata?.annotations?.[HASH] } },
  });
  const edit = 'apiVersion: kubeproxy.config.k8s.io/v1alpha1\nkind: KubeProxyConfiguration\nmode: ipvs\nlater: 1\n';
  const { data, metadata } = await refreshed({ ...generated, data: { 'config.conf': edit } });
  t.like(parseYaml(data?.['config.conf'] ?? '', 'f'), { mode: 'ipvs', later: 1, ipvs: { strictARP: false } });
  t.is(metadata, undefined);
});

test('an entry of a map that a program leaves undefined is not set, rather than set to zero', (t) => {
  const given = { featureGates: { Unset: undefined, Null: null }, evictionHard: { 'memory.available': undefined } };
  const { featureGates, evictionHard } = withZeroValues(given, 'KubeletConfiguration');
  t.deepEqual(featureGates, { Null: false });
  t.is(evictionHard, undefined);
});
