import { cp, mkdir, readFile, writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import type { ExecutionContext } from 'ava';
import { runCommand, tryCommand } from '../hosts/index.js';
import { unprivilegedNode } from '../support/programs.js';

/** The names that every release keeps, used as a first-time caller would. */
const SNIPPET = `import { run, loadConfig, definePhase } from 'tkadm';
import { init, join, certs, kubeconfig, controlPlane, kubeProxy, uploadConfig } from 'tkadm/phases';
import { applyCluster } from 'tkadm/cluster';
import { fetchKubeletConfig, fetchKubeProxyConfig } from 'tkadm/componentconfigs';

export async function compiledButNotRun() {
  const result = await run(init, {
    config: await loadConfig('cluster.yaml'),
    skip: ['addon/kube-proxy'],
    onEvent: (event) => console.log(event),
    signal: AbortSignal.timeout(300_000),
  });
  const proxy = await fetchKubeProxyConfig({ kubeconfig: result.kubeconfig });
  // @ts-expect-error Only a config that was found has one, so the types are real.
  proxy.config;
  // The client's KubeConfig fits, of whatever version.
  await run([], { kubeconfig: new (await import('@kubernetes/client-node')).KubeConfig() });
  await run([], { kubeconfig: { getCurrentCluster: () => ({ server: '' }), async applyToHTTPSOptions() {} } });
  // @ts-expect-error The runner's internals are not published.
  init.choose;
  return [applyCluster, join, kubeProxy, uploadConfig, fetchKubeletConfig];
}

const mine = definePhase({ name: 'mine', summary: 'Says what it does', async run({ config, host, cluster }) {} });
await run([certs, kubeconfig, mine, controlPlane], { root: './out', config: { cluster: { kubernetesVersion: 'v1.34.3' } } });
`;

/** Packs the last build. From a copy, since packing the checkout would build again under the running tests. */
export async function packLastBuild(folder: string): Promise<string> {
  const copy = join(folder, 'package');
  await cp('dist', join(copy, 'dist'), { recursive: true });
  const { scripts, ...manifest } = JSON.parse(await readFile('package.json', 'utf8'));
  await writeFile(join(copy, 'package.json'), JSON.stringify(manifest));
  const name = await runCommand(['npm', 'pack', '--silent'], { cwd: copy });
  return join(copy, name.trim());
}

/** Makes an empty project of ES modules in a folder. */
export async function createProject(folder: string): Promise<string> {
  const project = join(folder, 'project');
  await mkdir(project);
  await writeFile(join(project, 'package.json'), JSON.stringify({ private: true, type: 'module' }));
  return project;
}

/** Checks a project that has tkadm installed: its types, its entry points and its CLI, without root. */
export async function expectUsable(t: ExecutionContext, project: string): Promise<void> {
  await writeFile(join(project, 'main.ts'), SNIPPET);
  const tsc = [resolve('node_modules/.bin/tsc'), '--strict', '--module', 'nodenext', '--target', 'es2022', 'main.ts'];
  t.like(await tryCommand(tsc, { cwd: project }), { code: 0, stdout: '' });
  await runCommand(['chmod', 'a+rx', join(project, '..')]);
  const node = await unprivilegedNode(project);
  t.like(await tryCommand([...node, 'main.js'], { cwd: project }), { code: 0, stdout: '', stderr: '' });
  t.regex(await readFile(join(project, 'out/etc/kubernetes/manifests/kube-apiserver.yaml'), 'utf8'), /:v1\.34\.3/);
  const cli = await tryCommand([...node, 'node_modules/.bin/tkadm', 'token', 'generate'], { cwd: project });
  t.regex(cli.stdout + cli.stderr, /^\w{6}\.\w{16}\n$/);
}
