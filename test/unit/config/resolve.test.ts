import { readdirSync } from 'node:fs';
import test from 'ava';
import type { Config } from '../../../lib/model/config/config.js';
import { apiServiceIp, controlPlaneUrl, dnsServiceIp, keyAlgorithm } from '../../../lib/model/config/derived.js';
import { mergeConfig } from '../../../lib/model/config/merge.js';
import { loadConfig, parseConfig } from '../../../lib/model/documents/load.js';
import { resolveReset, resolveUpgrade } from '../../../lib/model/documents/maintenance.js';
import { resolveCluster, resolveInit, resolveJoinNode } from '../../../lib/model/documents/resolve.js';
import { dumpClusterConfiguration, parseClusterConfiguration } from '../../../lib/model/documents/stored.js';
import { validateConfig } from '../../../lib/model/documents/validate.js';
import { document, FIXTURES, HOST, problemsOf } from './support.js';

const resolved = (given: Config, found = {}) => resolveInit(given, { ...HOST, ...found }).config;
const fixture = async (name: string) => resolved(await loadConfig(`${FIXTURES}/valid/${name}`));
const TOKEN = 'abcdef.0123456789abcdef';
const BY_FILE = 'discovery: {file: {kubeConfigPath: /a}}';

const REFUSED = [
  ['Cluster', 'kubernetesVersion: v1.32.9', 'kubernetesVersion'],
  ['Cluster', 'kubernetesVersion: v1.34', 'kubernetesVersion'],
  ['Cluster', 'featureGates: {RootlessControlPlane: true}', 'featureGates.RootlessControlPlane'],
  ['Cluster', 'featureGates: {Other: true}', 'featureGates.Other'],
  ['Cluster', 'kubernetesVersion: v1.37.0\nfeatureGates: {PublicKeysECDSA: true}', 'featureGates.PublicKeysECDSA'],
  ['Cluster', 'controlPlaneEndpoint: https://a.test', 'controlPlaneEndpoint'],
  ['Cluster', 'imageRepository: a.test/', 'imageRepository'],
  ['Cluster', 'certificateValidityPeriod: -1h', 'certificateValidityPeriod'],
  ['Cluster', 'apiServer: {certSANs: [a.test, "a:1"]}', 'apiServer.certSANs[1]'],
  ['Cluster', 'scheduler: {extraArgs: [{name: --v, value: "2"}]}', 'scheduler.extraArgs[0].name'],
  ['Cluster', 'networking: {serviceSubnet: "10.0.0.0/16,10.1.0.0/16"}', 'networking.serviceSubnet'],
  ['Cluster', 'networking: {serviceSubnet: 10.0.0.0/29}', 'networking.serviceSubnet'],
  ['Cluster', 'networking: {podSubnet: "fd01::/47"}', 'networking.podSubnet'],
  ['Cluster', 'etcd: {local: {}, external: {endpoints: ["https://a"]}}', 'etcd'],
  ['Cluster', 'etcd: {external: {endpoints: ["http://a"], caFile: /a}}', 'etcd.external.endpoints[0]'],
  [
    'Cluster',
    'etcd: {external: {endpoints: ["http://a"], httpEndpoints: ["http://b"]}}',
    'etcd.external.httpEndpoints',
  ],
  ['Init', 'nodeRegistration: {taints: [{key: a, effect: Never}]}', 'nodeRegistration.taints[0].effect'],
  ['Init', 'nodeRegistration: {ignorePreflightErrors: [all, Swap]}', 'nodeRegistration.ignorePreflightErrors'],
  ['Init', 'localAPIEndpoint: {bindPort: 70000}', 'localAPIEndpoint.bindPort'],
  ['Init', 'bootstrapTokens: [{ttl: 1h, expires: 2030-01-01T00:00:00Z}]', 'bootstrapTokens[0].expires'],
  ['Init', 'bootstrapTokens: [{ttl: -1h}]', 'bootstrapTokens[0].ttl'],
  ['Init', 'bootstrapTokens: [{token: ""}]', 'bootstrapTokens[0].token'],
  ['Join', '', 'discovery'],
  [
    'Join',
    `discovery: {bootstrapToken: {token: ${TOKEN}, apiServerEndpoint: "a:1"}}`,
    'discovery.bootstrapToken.caCertHashes',
  ],
  ['Join', 'discovery: {file: {kubeConfigPath: "http://a"}}', 'discovery.file.kubeConfigPath'],
  ['Join', `${BY_FILE}\ncontrolPlane: {certificateKey: abcd}`, 'controlPlane.certificateKey'],
  ['Reset', 'unmountFlags: [FORCE]', 'unmountFlags[0]'],
  ['Upgrade', 'timeouts: {upgradeManifests: -1s}', 'timeouts.upgradeManifests'],
] as const;

for (const [kind, body, subject] of REFUSED) {
  test(`${kind} is refused for ${JSON.stringify(body)}`, (t) => {
    const problems = problemsOf(() => validateConfig(parseConfig(document(kind, body))));
    t.deepEqual(
      problems.map((problem) => problem.subject),
      [subject],
    );
  });
}

test('an empty config takes its defaults from the host', (t) => {
  const { cluster, node } = resolved({});
  t.like(node, {
    name: 'cp1',
    role: 'control-plane',
    localAPIEndpoint: { advertiseAddress: '10.0.0.11', bindPort: 6443 },
  });
  t.deepEqual(node.taints, [{ key: 'node-role.kubernetes.io/control-plane', effect: 'NoSchedule' }]);
  t.like(node.bootstrapTokens[0], { ttl: '24h0m0s', token: undefined });
  t.deepEqual([apiServiceIp(cluster), dnsServiceIp(cluster)], ['10.96.0.1', '10.96.0.10']);
});

test('zero and empty are not unset, and an endpoint gets the local port', async (t) => {
  const { cluster, node } = await fixture('no-kube-proxy.yaml');
  t.deepEqual([node.taints, node.bootstrapTokens[0]?.ttl], [[], '0s']);
  t.is(cluster.controlPlaneEndpoint, 'api.cluster.test:6443');
});

test('skipped and disabled addons imply each other', (t) => {
  t.like(resolved({ init: { skipPhases: ['addon'] } }).cluster, { dns: { disabled: true }, proxy: { disabled: true } });
  t.deepEqual(resolved({ init: { skipPhases: ['addon/kube-proxy'] } }).cluster.dns, {});
  t.deepEqual(resolved({ cluster: { proxy: { disabled: true } } }).node.skipPhases, ['addon/kube-proxy']);
});

test('addresses are canonical, and an unspecified one is found on the host', (t) => {
  const at = (advertiseAddress: string) =>
    controlPlaneUrl(resolved({ init: { localAPIEndpoint: { advertiseAddress } } }));
  t.is(at('FD00:0:0::11'), 'https://[fd00::11]:6443');
  t.is(at('0.0.0.0'), 'https://10.0.0.11:6443');
  t.throws(() => resolved({}, { advertiseAddress: undefined }), { message: /advertiseAddress/ });
  t.throws(() => resolved({}, { hostname: 'a_b' }), { message: /nodeRegistration.name/ });
});

test('the version found stands in for a label, never for an exact version', (t) => {
  const version = (kubernetesVersion: string) =>
    resolved({ cluster: { kubernetesVersion } }, { kubernetesVersion: 'v1.34.1' }).cluster.kubernetesVersion;
  t.deepEqual([version('stable-1.34'), version('1.33.4')], ['v1.34.1', 'v1.33.4']);
  t.throws(() => resolveCluster({ kubernetesVersion: 'stable' }), { code: 'invalid-config' });
});

test('doubtful settings warn', (t) => {
  const cluster = { kubernetesVersion: 'v1.35.0', networking: { podSubnet: '10.100.0.0/16' } };
  const subjects = resolveInit({ cluster }, HOST).warnings.map(({ subject }) => subject);
  t.deepEqual(subjects, ['kubernetesVersion', 'networking.podSubnet']);
  t.is(keyAlgorithm(resolveCluster({ featureGates: { PublicKeysECDSA: true } })), 'ECDSA-P256');
});

test("a program's object is checked as a file is, and a file for join makes no cluster", (t) => {
  t.throws(() => resolved(JSON.parse('{"cluster": {"clusterName": 1}, "clutser": {}}')), {
    message: /clusterName, clutser/,
  });
  t.throws(() => resolved(parseConfig(document('Join', BY_FILE))), { code: 'invalid-config' });
});

test('a joining node is a worker unless it has controlPlane', (t) => {
  const discovery = { bootstrapToken: { token: TOKEN, apiServerEndpoint: 'a:1', unsafeSkipCAVerification: true } };
  const { node } = resolveJoinNode({ join: { discovery } }, HOST);
  t.deepEqual([node.role, node.taints, node.join?.discovery.tlsBootstrapToken], ['worker', [], TOKEN]);
  t.is(resolveJoinNode({ join: { discovery, controlPlane: {} } }, HOST).node.role, 'control-plane');
});

test('reset and upgrade have defaults that false overrides', (t) => {
  t.is(resolveReset({}).reset.certificatesDir, '/etc/kubernetes/pki');
  const { upgrade } = resolveUpgrade({ upgrade: { apply: { etcdUpgrade: false } } });
  t.like(upgrade, { apply: { etcdUpgrade: false, certificateRenewal: true }, node: { etcdUpgrade: true } });
});

test('a stored cluster reads back the same, whatever a later release added', async (t) => {
  for (const name of readdirSync(`${FIXTURES}/valid`)) {
    const { cluster } = await fixture(name);
    t.deepEqual(parseClusterConfiguration(`${dumpClusterConfiguration(cluster)}addedLater: 1\n`), cluster, name);
  }
});

test('reset and upgrade refuse a file that lacks their document, whatever the flags', (t) => {
  const cluster = document('Cluster', 'certificatesDir: /srv/pki');
  for (const [kind, resolve, flags] of [
    ['Reset', resolveReset, { reset: { force: true } }],
    ['Upgrade', resolveUpgrade, { upgrade: { apply: { forceUpgrade: true } } }],
  ] as const) {
    const problems = (text: string) => problemsOf(() => resolve(mergeConfig(parseConfig(text, { file: 'f' }), flags)));
    t.like(problems(cluster), [{ location: 'f:2:1', subject: 'kind' }]);
    t.deepEqual(problems(`${cluster}---\n${document(kind)}`), []);
    t.notThrows(() => resolve({ cluster: {}, ...flags }));
  }
});
