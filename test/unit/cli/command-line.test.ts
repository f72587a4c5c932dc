import { execFileSync } from 'node:child_process';
import { mkdir, readdir, readFile, stat, symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import test from 'ava';
import { parseYamlDocuments } from '../../../lib/base/yaml/parse.js';
import { tryCommand } from '../../hosts/index.js';
import { document } from '../config/support.js';
import { scratch, TKADM, TOKEN, tkadm, VERSION } from './support.js';

const KEY = 'ab12'.repeat(16);

const REFUSALS: [line: string, said: RegExp][] = [
  ['token delete BAD', /bootstrap token/],
  ['tokn list', /Unknown command "tokn"\nhint: Did you mean "token"/],
  ['token', /needs a command: create/],
  ['token create --tll 1h', /Did you mean --ttl/],
  ['token create --ttl', /--ttl needs a value/],
  ['token create --ttl 1d', /--ttl takes a duration/],
  ['token generate --dry-run=yes', /--dry-run takes true or false/],
  ['init --dry-run --skip-phases addon/kubeproxy', /Did you mean "addon\/kube-proxy"/],
  ['init phase certs', /needs a command: all, ca/],
  ['config images list -o go-template={{printf.x}} --kubernetes-version=1.34.3', /not supported in a Go template/],
  ['config validate --config /nowhere.yaml', /no such file/],
];

for (const [line, said] of REFUSALS) {
  test.serial(`refuses ${line}`, async (t) => {
    const { code, stdout, stderr } = await tkadm(...line.split(' '));
    t.deepEqual({ code, stdout }, { code: 3, stdout: '' });
    t.regex(stderr, said);
    t.notRegex(stderr, /^\s+at /m);
  });
}

test.serial('a secret in the wrong place is not repeated', async (t) => {
  for (const line of [
    [TOKEN],
    ['token', 'generate', TOKEN.slice(0, -1)],
    ['token', 'generate', `--tokn=${TOKEN}`],
    ['token', 'generate', `--token${TOKEN}`],
    ['token', 'create', '--ttl', TOKEN],
    ['config', 'validate', '--config', KEY],
    ['init', '--dry-run', '--skip-phases', KEY, '-o', 'json'],
  ]) {
    const { code, stdout, stderr } = await tkadm(...line);
    t.is(code, 3);
    t.notRegex(stdout + stderr, /0123456789|ab12ab12/);
  }
});

test.serial('with -o json, an error in a flag is an object on stdout', async (t) => {
  const { code, stdout } = await tkadm('init', '--dry-run', '--nonsense', '-o', 'json');
  t.is(code, 3);
  t.like(JSON.parse(stdout), { error: { code: 'invalid-usage', message: 'Unknown flag "--nonsense"' } });
});

const NODE = [VERSION, '--apiserver-advertise-address=192.0.2.1', '--cri-socket=unix:///run/none.sock'];

test.serial('a wrong key is refused with the reason, and without the key', async (t) => {
  const line = ['init', 'phase', 'certs', 'ca', '--rootfs', await scratch(t), ...NODE];
  const { stderr } = await tkadm(...line, '--certificate-key=S3cret');
  t.regex(stderr, /certificateKey: is not 64 hex digits/);
  t.notRegex(stderr, /S3cret/);
});

test.serial('--rootfs reads and writes inside the folder, through its absolute links, and a flag wins', async (t) => {
  const root = await scratch(t);
  await mkdir(join(root, 'data'));
  await mkdir(join(root, 'etc'));
  await symlink('/../data', join(root, 'etc/kubernetes'));
  await writeFile(join(root, 'c.yaml'), document('Cluster', 'imageRepository: file.example\nclusterName: mine'));
  const flags = [...NODE, '--config=c.yaml', '--image-repository=flag.example', '-o', 'json'];
  const { code, stdout, stderr } = await tkadm('--rootfs', root, 'init', 'phase', 'control-plane', 'all', ...flags);
  t.is(code, 0, stderr);
  t.like(JSON.parse(stdout), { dryRun: false, phases: [{ path: 'control-plane', status: 'done' }] });
  const manifest = await readFile(join(root, 'data/manifests/kube-controller-manager.yaml'), 'utf8');
  t.regex(manifest, /image: flag\.example\//);
  t.regex(manifest, /--cluster-name=mine/);
});

test.serial('a closed stdout does not stop a run', async (t) => {
  const root = await scratch(t);
  const script = `set -o pipefail; "$0" "$@" | true`;
  const line = [TKADM, 'init', 'phase', 'control-plane', 'all', '--rootfs', root, ...NODE];
  t.like(await tryCommand(['bash', '-c', script, ...line]), { code: 0, stderr: '' });
  t.is((await readdir(join(root, 'etc/kubernetes/manifests'))).length, 3);
});

test.serial('--print-manifest prints only objects, and writes nothing', async (t) => {
  const root = await scratch(t);
  const { stdout } = await tkadm('init', 'phase', 'addon', 'coredns', '--print-manifest', '--rootfs', root, ...NODE);
  t.like(parseYamlDocuments(stdout, 'stdout')[0]?.value, { kind: 'Deployment', metadata: { name: 'coredns' } });
  t.deepEqual(await readdir(root), []);
});

test.serial('--print-manifest with -o json prints one List', async (t) => {
  const flags = ['--print-manifest', '-o', 'json', '--rootfs', await scratch(t), ...NODE];
  const list = JSON.parse((await tkadm('init', 'phase', 'addon', 'kube-proxy', ...flags)).stdout);
  t.like(list, { apiVersion: 'v1', kind: 'List' });
  t.true(list.items.some(({ kind }) => kind === 'DaemonSet'));
});

test.serial('the images of a version that is not verified come with a warning, on stderr', async (t) => {
  const { stdout, stderr } = await tkadm('config', 'images', 'list', '--kubernetes-version=1.39.0');
  t.regex(stdout, /^(registry\S+\n){7}$/);
  t.regex(stderr, /not verified with Kubernetes 1.39/);
});

test.serial('bash completes commands, phases and flags', async (t) => {
  const script = `source <("$0" completion bash); COMP_WORDS=("$0" "$@"); COMP_CWORD=$#; _tkadm; echo "\${COMPREPLY[*]}"`;
  const complete = async (...words: string[]) => (await tryCommand(['bash', '-c', script, TKADM, ...words])).stdout;
  t.is(await complete('tok'), 'token\n');
  t.is(await complete('init', 'phase', 'addon', ''), 'all coredns kube-proxy\n');
  t.is(await complete('token', 'create', '--pr'), '--print-join-command\n');
  t.is(await complete('version', '-o', ''), 'short json yaml\n');
});

test("the version is the package's", async (t) => {
  const { version } = JSON.parse(await readFile('package.json', 'utf8'));
  for (const word of ['version', '--version'])
    t.true((await tkadm(word)).stdout.startsWith(`tkadm version: v${version} `));
});

test.serial('config migrate writes into a pipe, and leaves it one', async (t) => {
  const folder = await scratch(t);
  const [old, pipe] = [join(folder, 'old.yaml'), join(folder, 'pipe')];
  await writeFile(old, document('Cluster', '', 'v1beta3'));
  await tryCommand(['mkfifo', pipe]);
  for (const flags of [
    [`--old-config=${old}`, `--new-config=${pipe}`],
    [`--rootfs=${folder}`, '--old-config=/old.yaml', '--new-config=/pipe'],
  ]) {
    const [{ code }, text] = await Promise.all([tkadm('config', 'migrate', ...flags), readFile(pipe, 'utf8')]);
    t.is(code, 0);
    t.regex(text, /v1beta4/);
    t.true((await stat(pipe)).isFIFO());
  }
});

test.serial('certs takes a relative --cert-dir from the working directory, or from the top of --rootfs', async (t) => {
  t.timeout(60_000);
  const cwd = await scratch(t);
  await mkdir(join(cwd, 'top'));
  const init = document('Init', 'localAPIEndpoint: {advertiseAddress: 192.0.2.10}\nnodeRegistration: {name: a}');
  const config = `${init}---\n${document('Cluster', 'kubernetesVersion: v1.34.3\nencryptionAlgorithm: ECDSA-P256')}`;
  for (const [folder, ...flags] of [['.'], ['top', '--rootfs=top']]) {
    await writeFile(join(cwd, folder, 'c.yaml'), config);
    const line = ['certs', 'generate-csr', '--config=c.yaml', '--cert-dir=./y', '--kubeconfig-dir=./y', ...flags];
    execFileSync(TKADM, line, { cwd, stdio: 'pipe' });
    const names = await readdir(join(cwd, folder, 'y'));
    t.true(names.includes('apiserver.csr') && names.includes('admin.conf.csr'));
  }
});

test.serial("reset's phases answer to kubeadm's other names for them", async (t) => {
  t.regex((await tkadm('reset', 'phase', 'cleanupnode', '--help')).stdout, /reset phase cleanup-?node/);
  t.regex((await tkadm('reset', 'phase', 'pre-flight', '--help')).stdout, /reset phase pre-?flight/);
});
