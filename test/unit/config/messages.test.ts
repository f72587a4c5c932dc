import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import test from 'ava';
import { migrateConfig, parseConfig } from '../../../lib/index.js';
import { programTest } from '../../hosts/index.js';
import { kubeadm, scratch, tkadm } from '../cli/support.js';
import { document, problemsOf } from './support.js';

const problemsIn = (text: string) => problemsOf(() => parseConfig(text, { file: 'f', strict: true }));
const TEXT_AFTER = document('Cluster', 'controlPlaneEndpoint: "192.0.2.1:6443"  (my balancer)');
const LATER_FIELD = 'certificateValidityPeriod: 876000h';

test('text after a value is named, and so is a colon inside one', (t) => {
  t.like(problemsIn(TEXT_AFTER), [{ location: 'f:3:41', message: 'there is text after the end of the value' }]);
  for (const body of [
    "clusterName: 'a' // mine",
    'clusterName: "a",',
    'apiServer:\n  certSANs: [a] <- mine',
    'apiServer:\n  certSANs:\n  - "a" mine',
    'dns: {} mine',
  ]) {
    t.regex(problemsIn(document('Cluster', body))[0]?.message ?? '', /text after the end/, body);
  }
  for (const body of ['clusterName: a (note: mine)', 'controlPlaneEndpoint: host:']) {
    t.regex(problemsIn(document('Cluster', body))[0]?.message ?? '', /has a colon/, body);
  }
  t.regex(
    problemsIn(document('Cluster', 'dns:\n    imageTag: "a"\n  disabled: true'))[0]?.message ?? '',
    /indentation/,
  );
  t.deepEqual(problemsIn(TEXT_AFTER.replace('(', '# (')), []);
});

test('a v1beta4 field in an older file is named as such, and following the hint keeps it', (t) => {
  for (const [kind, body, version] of [
    ['Cluster', LATER_FIELD, 'v1beta3'],
    ['Init', 'nodeRegistration: {imagePullSerial: false}', 'v1beta3'],
    ['Init', 'skipPhases: [addon]', 'v1beta2'],
  ] as const) {
    const [problem] = problemsOf(() => migrateConfig({ input: document(kind, body, version) }));
    t.is(problem?.message, `is a field of v1beta4, but this document is ${version}`);
    t.regex(problem?.hint ?? '', /^Take it out, convert/);
  }
  const { yaml } = migrateConfig({ input: document('Cluster', '', 'v1beta3') });
  const edited = yaml.replace(/^certificateValidityPeriod: .*/m, LATER_FIELD);
  t.is(parseConfig(edited, { strict: true }).cluster?.certificateValidityPeriod, '876000h');
});

programTest(
  'kubeadm refuses those two files as well, and both tools take an endpoint with an empty port',
  async (t) => {
    const file = join(await scratch(t), 'config.yaml');
    for (const [text, line, isValid] of [
      [TEXT_AFTER, ['validate', '--config'], false],
      [document('Cluster', LATER_FIELD, 'v1beta3'), ['migrate', '--old-config'], false],
      ...['host:', '192.0.2.1:', '[2001:db8::1]:', ':'].map((endpoint) => {
        const body = `kubernetesVersion: v1.34.3\ncontrolPlaneEndpoint: "${endpoint}"`;
        return [document('Cluster', body), ['migrate', '--old-config'], endpoint !== ':'] as const;
      }),
    ] as const) {
      await writeFile(
        file,
        `${text}---\n${document('Init', 'localAPIEndpoint: {advertiseAddress: 192.0.2.9}', /v1beta\d/.exec(text)?.[0])}`,
      );
      const results = await Promise.all([kubeadm, tkadm].map((tool) => tool('config', ...line, file)));
      t.deepEqual(
        results.map(({ code }) => code === 0),
        [isValid, isValid],
        text,
      );
      const [theirs, ours] = results.map(({ stdout }) => /^controlPlaneEndpoint: ['"]?([^'"\n]*)/m.exec(stdout)?.[1]);
      t.is(ours, theirs);
    }
  },
);

test('config validate takes --allow-deprecated-api', async (t) => {
  const file = join(await scratch(t), 'config.yaml');
  await writeFile(file, document('Cluster', '', 'v1beta3'));
  t.like(await tkadm('config', 'validate', '--allow-deprecated-api', '--config', file), { code: 0, stdout: 'ok\n' });
});

test('millions of items are refused by their number, however they are written', (t) => {
  const aliases = `a: &a [${'1,'.repeat(1000)}]\nb: [${'*a,'.repeat(1000)}]`;
  for (const body of [`a: [${'a,'.repeat(2_000_000)}]`, `a:\n${'- a\n'.repeat(1_000_000)}`, aliases]) {
    const problems = problemsIn(document('Cluster', body));
    t.is(problems.length, 1);
    t.regex(problems[0]?.message ?? '', /limit of 100000 fields and list items/);
  }
  t.regex(problemsIn(document('Cluster', `${'a'.repeat(3000)}: {b: 1}`))[0]?.message ?? '', /path is longer than/);
  const names = Array.from({ length: 5000 }, (_, index) => `n${index}`);
  t.deepEqual(
    parseConfig(document('Cluster', `apiServer: {certSANs: [${names}]}`)).cluster?.apiServer?.certSANs,
    names,
  );
});

test('of 20,000 problems the first 50 are shown, and the rest are counted', (t) => {
  const fields = Array.from({ length: 20_000 }, (_, index) => `field${index}: 1`).join('\n');
  const text = document('Cluster', fields);
  const wrongItems = document('Cluster', `apiServer: {certSANs: [${'1,'.repeat(20_000)}]}`);
  for (const problems of [problemsIn(text), parseConfig(text).source?.warnings ?? [], problemsIn(wrongItems)]) {
    t.is(problems.length, 51);
    t.true(problems.every(({ hint }) => hint));
    t.is(problems.at(-1)?.message, '19950 more problems are not shown');
  }
});

test('a kube-proxy mode in the wrong letter case is named, since kube-proxy would not start', (t) => {
  const hintsFor = (mode: string) =>
    parseConfig(
      `apiVersion: kubeproxy.config.k8s.io/v1alpha1\nkind: KubeProxyConfiguration\nmode: ${mode}`,
    ).source?.warnings.map(({ hint }) => hint);
  t.deepEqual(['IPVS', 'nftables.', 'ipvs', '""'].map(hintsFor), [['Write ipvs.'], ['Write nftables.'], [], []]);
});
