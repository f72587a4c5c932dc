import { readdirSync, readFileSync } from 'node:fs';
import test from 'ava';
import { locate } from '../../../lib/model/config/locate.js';
import { mergeConfig } from '../../../lib/model/config/merge.js';
import { configJsonSchema } from '../../../lib/model/documents/json-schema.js';
import { loadConfig, parseConfig } from '../../../lib/model/documents/load.js';
import { validateConfig } from '../../../lib/model/documents/validate.js';
import { document, FIXTURES, placesOf, problemsOf } from './support.js';

const refusals = (input: string | Uint8Array) =>
  problemsOf(() => validateConfig(parseConfig(input, { file: 'f', strict: true })));

test('every invalid file is refused with its field and line', (t) => {
  const found = readdirSync(`${FIXTURES}/invalid`).flatMap((name) =>
    placesOf(refusals(readFileSync(`${FIXTURES}/invalid/${name}`))),
  );
  t.deepEqual(found, [
    'f:3:1 controlPlaneEndpoint',
    'f:6:17 etcd.external.endpoints[0]',
    'f:5:3 apiServer.extraArgs',
    'f:5:3 networking.podsubnet',
    'f:4:14 networking.podSubnet',
    'f:4:14 networking.serviceSubnet',
    'f:4:5 bootstrapTokens[0].token',
  ]);
});

test('every valid file reads the same however it was saved', (t) => {
  const read = (input: string | Uint8Array) => ({ ...parseConfig(input), source: undefined });
  for (const name of readdirSync(`${FIXTURES}/valid`)) {
    const text = readFileSync(`${FIXTURES}/valid/${name}`, 'utf8');
    t.deepEqual(refusals(text), [], name);
    const forms = [
      text.replaceAll('\n', '\r\n'),
      Buffer.from(`\ufeff${text}`),
      Buffer.from(`\ufeff${text}`, 'utf16le'),
      Buffer.from(text, 'utf16le').swap16(),
      `# notes\n---\n${text}---\n# more\n`,
      text.split('---\n').reverse().join('---\n'),
    ];
    for (const form of forms) t.deepEqual(read(form), read(text), name);
  }
});

test('wrong types, names and values are told at once, in order, with fixes', (t) => {
  const body =
    'kubernetesVersion: 1.34\nclustername: a\npodSubnet: x\ncertificatesDir: pki\ncertificateValidityPeriod: 2y';
  t.deepEqual(
    refusals(document('Cluster', body)).map(({ location, hint }) => `${location} ${hint}`),
    [
      'f:3:1 Put quotes around it.',
      'f:4:1 Write clusterName: letter case counts.',
      'f:5:1 It belongs at networking.podSubnet.',
      'f:6:1 Start it with /.',
      'f:7:1 The largest unit is the hour: write 17520h.',
    ],
  );
});

test('unless strict, unknown and repeated fields and foreign documents only warn', (t) => {
  const text = `${document('Cluster', 'colour: red\nclusterName: a\nclusterName: b')}---\napiVersion: v1\nkind: Pod`;
  const { cluster, source } = parseConfig(text, { file: 'f' });
  const places = ['f:3:1 colour', 'f:5:1 clusterName', 'f:8:1 kind'];
  t.like(cluster, { clusterName: 'b', colour: undefined });
  t.deepEqual(placesOf(source?.warnings ?? []).sort(), places);
  t.deepEqual(placesOf(refusals(text)), places);
});

test('files that are no config are refused', async (t) => {
  const cases = [
    ['# nothing', /holds no configuration/],
    ['- a', /not a mapping/],
    ['apiVersion:\u00a0v1\nkind: Pod', /no-break space/],
    ['```yaml\nkind: Pod\n```', /code fence/],
    ['kind: InitConfiguration', /is missing/],
    [document('Init') + document('Cluster'), /more than once/],
    [`${document('Init')}---\n${document('Init')}`, /second InitConfiguration/],
    [document('Reset', '', 'v1beta3'), /not a version of/],
    [document('Cluster', '', 'v1beta2'), /only be migrated/],
    [document('Cluster', 'dns:\n\tdisabled: true'), /tab/],
  ] as const;
  for (const [text, message] of cases) t.regex(problemsOf(() => parseConfig(text))[0]?.message ?? '', message);
  await t.throwsAsync(loadConfig(`${FIXTURES}/absent.yaml`), { code: 'invalid-config', message: /no such file/ });
  await t.throwsAsync(loadConfig(FIXTURES), { message: /directory/ });
});

test('v1beta3 takes the shape of v1beta4 and keeps its positions', (t) => {
  const body = 'apiServer:\n  timeoutForControlPlane: 90s\n  extraArgs:\n    v: "2"\n    profiling:';
  const config = parseConfig(document('Cluster', body, 'v1beta3'), { file: 'f' });
  t.deepEqual(config.cluster?.apiServer, {
    extraArgs: [
      { name: 'profiling', value: '' },
      { name: 'v', value: '2' },
    ],
  });
  t.is(config.init?.timeouts?.controlPlaneComponentHealthCheck, '90s');
  t.is(locate(config, 'cluster.apiServer.extraArgs[1].name'), 'f:6:5');
});

test("the kubelet's document is kept whole, and its slips are noticed", (t) => {
  const head = 'apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n';
  const kept = `${head}resolvConf: ""\nfailSwapOn: no\naddedInALaterRelease: 1`;
  t.like(parseConfig(kept, { strict: true }).kubelet, { resolvConf: '', failSwapOn: false, addedInALaterRelease: 1 });
  t.deepEqual(placesOf(refusals(`${head}maxpods: 5\nclusterDNS: 10.0.0.1`)), ['f:3:1 maxpods', 'f:4:1 clusterDNS']);
});

test('tokens and keys stay out of problems', (t) => {
  const [secret, key] = ['0123456789abcdef', 'ab'.repeat(32)];
  const bodies = [
    `bootstrapTokens: [{token: abcdef.${secret}0}]`,
    `bootstrapTokens: [{token:abcdef.${secret}}]`,
    `bootstrapTokens: [{ttl: abcdef.${secret}}]`,
    `bootstrapTokens: [{token: "abcdef.${secret}}]`,
    `certificateKey: ${key}0`,
    `localAPIEndpoint: {advertiseAddress: ${key}}`,
  ];
  for (const body of bodies) {
    const told = JSON.stringify(refusals(document('Init', body)));
    t.true(told.includes('f:') && !told.includes(secret) && !told.includes(key), told);
  }
});

test('flags win over a file, and their problems do not point at it', (t) => {
  const init = 'bootstrapTokens: [{description: a}, {ttl: 1h}]\nnodeRegistration: {ignorePreflightErrors: [Swap]}';
  const cluster = 'networking: {podSubnet: 10.1.0.0/16, dnsDomain: a_b}';
  const merged = mergeConfig(
    parseConfig(`${document('Cluster', cluster)}---\n${document('Init', init)}`, { file: 'f' }),
    {
      cluster: { networking: { podSubnet: 'wrong', dnsDomain: undefined } },
      init: { bootstrapTokens: [{ ttl: '0s' }], nodeRegistration: { ignorePreflightErrors: ['Mem'] } },
    },
  );
  t.deepEqual(merged.init?.bootstrapTokens, [{ description: 'a', ttl: '0s' }, { ttl: '1h' }]);
  t.deepEqual(merged.init?.nodeRegistration?.ignorePreflightErrors, ['Swap', 'Mem']);
  t.deepEqual(placesOf(problemsOf(() => validateConfig(merged))), [
    'undefined networking.podSubnet',
    'f:3:38 networking.dnsDomain',
  ]);
});

const kubelet = (body: string) => `apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n${body}\n`;
const proxy = (body: string) => `apiVersion: kubeproxy.config.k8s.io/v1alpha1\nkind: KubeProxyConfiguration\n${body}\n`;

test("a component's field that Go cannot decode is refused", (t) => {
  for (const [text, subject] of [
    [kubelet('shutdownGracePeriod: 30'), 'shutdownGracePeriod'],
    [kubelet('imageMaximumGCAge: 7d'), 'imageMaximumGCAge'],
    [kubelet('systemReserved: {cpu: 1}'), 'systemReserved.cpu'],
    [kubelet('seccompDefault: "true"'), 'seccompDefault'],
    [kubelet('tlsCipherSuites: a,b'), 'tlsCipherSuites'],
    [proxy('conntrack: {maxPerCore: "0"}'), 'conntrack.maxPerCore'],
    [proxy('ipvs: {strictARP: "true"}'), 'ipvs.strictARP'],
    [proxy('iptables: {syncPeriod: 30}'), 'iptables.syncPeriod'],
  ]) {
    t.deepEqual(
      refusals(text).map((problem) => problem.subject),
      [subject],
    );
  }
});

test("a component's unset and unknown fields are kept, and a stored document is taken as it is", (t) => {
  t.deepEqual(refusals(kubelet('systemReserved: {cpu: null, memory: ""}\nmemoryThrottlingFactor: 0.9')), []);
  const conntrack = { min: null, udpTimeout: '0s', later: [1] };
  t.like(parseConfig(proxy(`conntrack: ${JSON.stringify(conntrack)}`), { strict: true }).kubeProxy, { conntrack });
  t.deepEqual(validateConfig({ kubelet: { shutdownGracePeriod: 30 } }), []);
});

test('a divisor may be a number', (t) => {
  const env = '{name: A, valueFrom: {resourceFieldRef: {resource: limits.cpu, divisor: 1}}}';
  const { cluster } = parseConfig(document('Cluster', `apiServer: {extraEnvs: [${env}]}`));
  t.is(cluster.apiServer.extraEnvs[0].valueFrom.resourceFieldRef.divisor, '1');
  t.regex(JSON.stringify(configJsonSchema()), /"divisor":\{"type":\["string","number","null"\]/);
});

test('an integer that would be written back as another is refused', (t) => {
  t.deepEqual(placesOf(refusals(kubelet('podPidsLimit: 9007199254740993'))), ['f:3:1 podPidsLimit']);
  t.deepEqual(refusals(kubelet('podPidsLimit: 9223372036854775807')), []);
});
