import { posix } from 'node:path';
import { dumpYaml } from '../../base/yaml/dump.js';
import { decodeText } from '../../base/yaml/text.js';
import type { StoredKubeconfig } from '../../model/kubeconfig/client.js';
import { fromBase64 } from '../../model/kubeconfig/client.js';
import type { KubeconfigDocument, KubeconfigEntry } from '../../model/kubeconfig/document.js';
import { currentEntry, documentOf, invalidKubeconfig, parseKubeconfig } from '../../model/kubeconfig/document.js';
import type { Bundle } from '../../model/pki/bundle.js';
import { parseBundle } from '../../model/pki/bundle.js';
import type { FileReader, Files } from '../host/files.js';
/** Reads a kubeconfig file, or nothing if there is none. */
export async function readKubeconfig(files: FileReader, path: string): Promise<KubeconfigDocument | undefined> {
  const bytes = await files.readFile(path);
  return bytes && parseKubeconfig(decodeText(bytes), path);
}

/** The entry with the files it refers to read into it. Relative paths start at the kubeconfig's own folder. */
export async function embedFiles(entry: KubeconfigEntry, files: FileReader, source: string): Promise<KubeconfigEntry> {
  async function read(path: string | undefined): Promise<Buffer | undefined> {
    if (!path) return undefined;
    const content = await files.readFile(posix.isAbsolute(path) ? path : posix.join(posix.dirname(source), path));
    if (!content) throw invalidKubeconfig(source, `refers to ${path}, which does not exist`);
    return content;
  }
  const embedded = async (data?: string, path?: string): Promise<string | undefined> =>
    data || (await read(path))?.toString('base64');

  const { 'certificate-authority': caFile, ...cluster } = entry.cluster;
  const { 'client-certificate': certificateFile, 'client-key': keyFile, tokenFile, ...user } = entry.user;
  return {
    ...entry,
    cluster: {
      ...cluster,
      'certificate-authority-data': await embedded(cluster['certificate-authority-data'], caFile),
    },
    user: {
      ...user,
      'client-certificate-data': await embedded(user['client-certificate-data'], certificateFile),
      'client-key-data': await embedded(user['client-key-data'], keyFile),
      token: user.token?.trim() || (await read(tokenFile))?.toString().trim(),
    },
  };
}

/** A kubeconfig's text as another machine can use it, without its references to files. */
export async function portableKubeconfig(files: FileReader, path: string): Promise<string | undefined> {
  const document = await readKubeconfig(files, path);
  return document && dumpYaml(documentOf(await embedFiles(currentEntry(document, path), files, path)));
}

export async function readStored(files: FileReader, path: string): Promise<StoredKubeconfig | undefined> {
  const document = await readKubeconfig(files, path);
  return document && { path, document, entry: currentEntry(document, path) };
}

/** The CAs that it trusts, whether it holds them or refers to a file. */
export async function trustedBy({ path, entry }: StoredKubeconfig, files: FileReader): Promise<Bundle | undefined> {
  const data = (await embedFiles({ ...entry, user: {} }, files, path)).cluster['certificate-authority-data'];
  return data ? parseBundle(fromBase64(data), `the CA in ${path}`) : undefined;
}

export async function writeKubeconfig(files: Files, path: string, document: KubeconfigDocument): Promise<void> {
  await files.ensureFile({ path, content: dumpYaml(document), mode: 0o600, secret: true });
}
