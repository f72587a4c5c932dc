// The kubelet's settings among a node's saved files.

import { posix } from 'node:path';
import { parseYaml } from '../../base/yaml/parse.js';
import type { RawDocument } from '../../base/yaml/value.js';
import { isRecord } from '../../base/yaml/value.js';
import type { Arg } from '../../model/config/resolved.js';
import { KUBELET_CONFIG, KUBELET_DIRECTORY, KUBELET_FLAGS } from '../../model/paths.js';
import { parseFlagsFile } from '../../node/kubelet/flags.js';
import type { SavedFile } from '../archive/description.js';

/** They name the certificate and the key that the kubelet serves with. It exits if either file is missing. */
export const SERVING_FIELDS: readonly string[] = ['tlsCertFile', 'tlsPrivateKeyFile'];
export const SERVING_FLAGS: readonly string[] = ['tls-cert-file', 'tls-private-key-file'];

export interface KubeletSettings {
  readonly document: RawDocument;
  readonly flags: readonly Arg[];
}

export function savedKubelet(files: readonly SavedFile[]): KubeletSettings {
  const text = (path: string): string => `${files.find((file) => file.path === path)?.content ?? ''}`;
  const document = parseYaml(text(KUBELET_CONFIG), KUBELET_CONFIG);
  return { document: isRecord(document) ? document : {}, flags: parseFlagsFile(text(KUBELET_FLAGS)) };
}

/** The paths that those fields and flags name. A flag counts over its field. */
export function servingFiles(files: readonly SavedFile[]): string[] {
  const { document, flags } = savedKubelet(files);
  return SERVING_FIELDS.flatMap((field, index) => {
    const flag = flags.findLast(({ name }) => name === SERVING_FLAGS[index]);
    const path = flag?.value ?? document[field];
    return typeof path === 'string' && path ? [posix.resolve(flag ? '/' : KUBELET_DIRECTORY, path)] : [];
  });
}
