import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import type { ExecutionContext } from 'ava';
import tar from 'tar-stream';
import { architecture } from '../hosts/support.js';

type Programs = Record<string, Buffer | string>;

/** What is served, by `HOST/PATH`. A function answers by itself. */
export type Published = Record<string, Buffer | string | ((response: ServerResponse) => void)>;

const digest = (algorithm: string, content: Buffer | string) => createHash(algorithm).update(content).digest('hex');

async function archiveOf(folder: string, files: Programs): Promise<Buffer> {
  const archive = tar.pack();
  archive.entry({ name: `${folder}/`, type: 'directory' });
  for (const [name, content] of Object.entries(files)) archive.entry({ name: `${folder}/${name}` }, content);
  archive.finalize();
  return gzipSync(await buffer(archive), { level: 0 });
}

/** The files of a release of Kubernetes 1.34 and of its etcd for Linux, laid out as the official servers have them. */
export async function linuxRelease(version: string, { etcd = '', ...kubernetes }: Programs): Promise<Published> {
  const files: Published = { 'dl.k8s.io/release/stable-1.34.txt': `v${version}` };
  for (const [name, content] of Object.entries(kubernetes)) {
    const path = `dl.k8s.io/release/v${version}/bin/linux/${architecture()}/${name}`;
    Object.assign(files, { [path]: content, [`${path}.sha256`]: digest('sha256', content) });
  }
  const [folder, name] = ['github.com/etcd-io/etcd/releases/download/v3.6.5', `etcd-v3.6.5-linux-${architecture()}`];
  const archive = await archiveOf(name, { 'README.md': 'x'.repeat(200_000), etcd, etcdctl: 'another program' });
  const sums = `${digest('sha256', '')}  etcd-v3.6.5-darwin-amd64.zip\n${digest('sha256', archive)}  ${name}.tar.gz\n`;
  return {
    ...files,
    [`${folder}/SHA256SUMS`]: sums,
    // GitHub keeps the files of a release on another server.
    [`${folder}/${name}.tar.gz`]: (response) => response.writeHead(302, { location: '/assets/etcd' }).end(),
    'assets/etcd': archive,
  };
}

/** The same for envtest's builds for macOS. */
export async function macReleases(versions: readonly string[], programs: Programs): Promise<Published> {
  const archive = await archiveOf('controller-tools/envtest', programs);
  const files: Published = {};
  let index = 'releases:\n';
  for (const version of versions) {
    const name = `envtest-v${version}-darwin-${architecture()}.tar.gz`;
    const path = `github.com/kubernetes-sigs/controller-tools/releases/download/envtest-v${version}/${name}`;
    files[path] = archive;
    index += `  v${version}:\n    ${name}:\n      hash: ${digest('sha512', archive)}\n      selfLink: https://${path}\n`;
  }
  return { ...files, 'raw.githubusercontent.com/kubernetes-sigs/controller-tools/HEAD/envtest-releases.yaml': index };
}

/** A mirror on loopback. It sees later changes to `files`. */
export async function serveReleases(t: ExecutionContext, files: Published) {
  const requests: string[] = [];
  const server = createServer(({ url = '' }, response) => {
    requests.push(url.slice(1));
    const file = files[url.slice(1)];
    if (typeof file === 'function') file(response);
    else response.writeHead(file === undefined ? 404 : 200).end(file);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.teardown(() => void server.close().closeAllConnections());
  const { port } = server.address() as AddressInfo;
  return { mirror: `http://127.0.0.1:${port}`, port, requests };
}
