import { mkdir, readdir, readFile, rm, stat, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { allFinished } from '../hosts/command.js';
import { type Lab, sharedLab, type TestHost } from '../hosts/index.js';
import { CONFIG_PATH, clusterDocument, OTHER_DIRECTORY, PATCHES_DIRECTORY, type ParityCase } from './case.js';
import { differences } from './differences.js';
import { fileMeaning } from './meaning.js';
import { printedObjects } from './objects.js';

export type Tool = 'kubeadm' | 'tkadm';

const WRITTEN = ['/etc/kubernetes', '/var/lib/kubelet', '/var/lib/etcd', OTHER_DIRECTORY];
/** tkadm's record of its run, which kubeadm has no match for. */
const OWN_FILES = ['/etc/kubernetes/tkadm', '/var/lib/kubelet/tkadm-unfinished', '/var/lib/kubelet/tkadm-node'];
const PHASES_WITHOUT_FILES =
  'preflight,wait-control-plane,upload-config,mark-control-plane,bootstrap-token,kubelet-finalize,addon,show-join-command';

const CONTRAST = [
  { title: 'defaults', config: [clusterDocument()] },
  {
    title: 'other keys, images and domain',
    config: [
      clusterDocument({
        encryptionAlgorithm: 'ECDSA-P384',
        imageRepository: 'a.test',
        networking: { dnsDomain: 'a.test' },
      }),
    ],
  },
] as const;

/** Puts a case's config and patches on a host. */
export async function writeInput(host: TestHost, { config, patches = {} }: ParityCase): Promise<void> {
  const asText = (value: unknown): string => (typeof value === 'string' ? value : JSON.stringify(value));
  // The leading marker makes kubeadm read it all as YAML.
  const text = typeof config === 'string' ? config : config.map((document) => `---\n${asText(document)}\n`).join('');
  const files = Object.entries(patches).map(
    ([name, patch]) => [`${PATCHES_DIRECTORY}/${name}`, asText(patch)] as const,
  );
  await rm(join(host.rootDirectory, PATCHES_DIRECTORY), { recursive: true, force: true });
  for (const [path, content] of [[CONFIG_PATH, text] as const, ...files]) {
    await mkdir(dirname(join(host.rootDirectory, path)), { recursive: true });
    await writeFile(join(host.rootDirectory, path), content);
  }
}

/** The mode of each file and folder that init writes, and the meaning of each file, by path. */
async function filesBy(tool: Tool, host: TestHost, env: ParityCase['env']): Promise<Record<string, unknown>> {
  const onDisk = (path: string): string => join(host.rootDirectory, path);
  const now = Date.now();
  const init = `${tool} init --config=${CONFIG_PATH} --skip-phases=${PHASES_WITHOUT_FILES}`;
  await host.sh(`rm -rf ${WRITTEN.join(' ')}; mkdir -p ${OTHER_DIRECTORY}; ${init}`, { env });

  const modes = new Map<string, string>();
  const texts = new Map<string, string>();
  async function visit(path: string): Promise<void> {
    const status = await stat(onDisk(path)).catch(() => undefined);
    if (!status || OWN_FILES.includes(path)) return;
    modes.set(path, status.mode.toString(8));
    if (status.isFile()) texts.set(path, await readFile(onDisk(path), 'utf8'));
    else for (const name of (await readdir(onDisk(path))).sort()) await visit(`${path}/${name}`);
  }
  for (const folder of WRITTEN) await visit(folder);
  return Object.fromEntries(
    [...modes].map(([path, mode]) => [path, { mode, content: texts.has(path) && fileMeaning(path, texts, now) }]),
  );
}

/** A host whose kubelet service starts, but runs nothing and writes nothing. */
async function hostWithIdleKubelet(lab: Lab): Promise<TestHost> {
  const { cp1 } = await lab.up({ cp1: 11 });
  const dropIn = '[Service]\nExecStart=\nExecStart=/usr/bin/sleep infinity\n';
  await cp1.writeFile('/etc/systemd/system/kubelet.service.d/99-idle.conf', dropIn);
  await cp1.sh('systemctl daemon-reload; systemctl restart kubelet');
  return cp1;
}

/** Declares a test for each case, and one that shows that the comparison can fail. */
export function testFileParity(cases: readonly ParityCase[]): void {
  const test = sharedLab(hostWithIdleKubelet);
  const run = async (tool: Tool, host: TestHost, parityCase: ParityCase): Promise<Record<string, unknown>> => {
    await writeInput(host, parityCase);
    const files = await filesBy(tool, host, parityCase.env);
    // Without proxy variables, which kubeadm gives to kube-proxy but does not print.
    const print = async (addon: string): Promise<unknown> =>
      printedObjects(
        await host.run([tool, 'init', 'phase', 'addon', addon, '--print-manifest', `--config=${CONFIG_PATH}`]),
      );
    return { ...files, addons: await allFinished(['coredns', 'kube-proxy'].map(print)) };
  };

  test('the comparison sees different configs in every kind of file', async (t, host) => {
    const found = differences(await run('kubeadm', host, CONTRAST[0]), await run('tkadm', host, CONTRAST[1]));
    t.true(found.some((line) => line.startsWith('addons > ')));
    for (const file of ['ca.key', 'apiserver.crt', 'admin.conf', 'etcd.yaml', '/config.yaml', 'kubeadm-flags.env']) {
      t.true(
        found.some((line) => line.includes(`${file} > content > `)),
        file,
      );
    }
  });

  for (const parityCase of cases) {
    test(`both tools make the same files and addons from ${parityCase.title}`, async (t, host) => {
      const kubeadm = await run('kubeadm', host, parityCase);
      t.true(Object.keys(kubeadm).length > 25);
      t.deepEqual(differences(kubeadm, await run('tkadm', host, parityCase)), []);
    });
  }
}
