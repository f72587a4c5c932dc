import { mkdir, readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { allFinished, runCommand } from '../command.js';
import { cachePath } from '../places.js';
import { architecture } from '../support.js';
import { writeTree } from '../tree.js';
import { cached } from './cache.js';
import { fillImage } from './image-contents.js';
import { programPath } from './programs.js';

/** The image for workloads, present on every host: busybox. */
export const WORKLOAD_IMAGE = 'lab.test/busybox:1';

/** Part of the names of cached images. Raise it when their contents change. */
export const IMAGE_FORMAT = 1;

/** The images that this version's kubeadm asks for. */
export async function imageReferences(version: string): Promise<string[]> {
  const kubeadm = await programPath('kubeadm', version);
  const list = await runCommand([kubeadm, 'config', 'images', 'list', '--kubernetes-version', `v${version}`]);
  return list.trim().split('\n');
}

/** Paths of image archives under the names kubeadm asks for, built from local programs so that no registry is needed. */
export async function imageArchives(version: string): Promise<string[]> {
  const directory = await cached(cachePath(`images-${version}-format${IMAGE_FORMAT}`), async (target, scratch) => {
    const references = [...(await imageReferences(version)), WORKLOAD_IMAGE];
    await allFinished(references.map((reference) => buildImage(reference, version, target, scratch)));
  });
  return (await readdir(directory)).map((name) => join(directory, name));
}

async function buildImage(reference: string, version: string, target: string, scratch: string): Promise<void> {
  const name = reference.replace(/^.*\/|:[^:]*$/g, '');
  const cwd = join(scratch, name);
  for (const folder of ['etc', 'run', 'tmp']) await mkdir(join(cwd, 'root', folder), { recursive: true });
  const entryPoint = await fillImage(name, join(cwd, 'root'), version);
  // Fixed times and order make an image the same in every version that has it.
  await runCommand(['tar', '-C', 'root', '--mode=a+rX', '--mtime=@0', '--sort=name', '-cf', 'layer.tar', '.'], { cwd });
  const digest = (await runCommand(['sha256sum', 'layer.tar'], { cwd })).slice(0, 64);
  await writeTree(cwd, {
    'config.json': JSON.stringify({
      architecture: architecture(),
      os: 'linux',
      config: { Entrypoint: entryPoint, Env: ['PATH=/usr/local/bin:/usr/sbin:/usr/bin:/bin'] },
      rootfs: { type: 'layers', diff_ids: [`sha256:${digest}`] },
    }),
    'manifest.json': JSON.stringify([{ Config: 'config.json', RepoTags: [reference], Layers: ['layer.tar'] }]),
  });
  await runCommand(['tar', '-cf', join(target, `${name}.tar`), 'manifest.json', 'config.json', 'layer.tar'], { cwd });
}
