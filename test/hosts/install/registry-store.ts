import { createHash } from 'node:crypto';
import { mkdir, readFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { runCommand } from '../command.js';
import { cachePath } from '../places.js';
import { type Tree, writeTree } from '../tree.js';
import { cached } from './cache.js';
import { IMAGE_FORMAT, imageArchives } from './images.js';

const OCI = 'application/vnd.oci.image';

/** A folder with one version's images, in the layout of the registry's filesystem storage. */
export function registryStore(version: string): Promise<string> {
  return cached(cachePath(`registry-${version}-format${IMAGE_FORMAT}`), async (target, scratch) => {
    for (const archive of await imageArchives(version)) {
      const unpacked = join(scratch, basename(archive));
      await mkdir(unpacked);
      await runCommand(['tar', '-C', unpacked, '-xf', archive]);
      await storeImage(unpacked, join(target, 'docker/registry/v2'));
    }
  });
}

async function storeImage(unpacked: string, store: string): Promise<void> {
  const [{ RepoTags }]: [{ RepoTags: [string] }] = JSON.parse(await readFile(join(unpacked, 'manifest.json'), 'utf8'));
  const [, repository, tag] = /^[^/]+\/(.+):([^:]+)$/.exec(RepoTags[0]) ?? [];
  const tree: Tree = {};
  const add = (mediaType: string, content: Buffer, ...links: ((hex: string) => string)[]): object => {
    const hex = createHash('sha256').update(content).digest('hex');
    tree[`blobs/sha256/${hex.slice(0, 2)}/${hex}/data`] = content;
    for (const link of links) tree[`repositories/${repository}/${link(hex)}/link`] = `sha256:${hex}`;
    return { mediaType, digest: `sha256:${hex}`, size: content.length };
  };
  const asLayer = (hex: string): string => `_layers/sha256/${hex}`;
  const manifest = {
    schemaVersion: 2,
    mediaType: `${OCI}.manifest.v1+json`,
    config: add(`${OCI}.config.v1+json`, await readFile(join(unpacked, 'config.json')), asLayer),
    // Not compressed, since unpacking would take longer than the transfer.
    layers: [add(`${OCI}.layer.v1.tar`, await readFile(join(unpacked, 'layer.tar')), asLayer)],
  };
  add(
    manifest.mediaType,
    Buffer.from(JSON.stringify(manifest)),
    (hex) => `_manifests/revisions/sha256/${hex}`,
    () => `_manifests/tags/${tag}/current`,
  );
  await writeTree(store, tree);
}
