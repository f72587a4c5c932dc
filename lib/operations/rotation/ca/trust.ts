// Which CAs a node trusts, and which one it signs with.

import { posix } from 'node:path';
import { dumpYaml } from '../../../base/yaml/dump.js';
import { valueAt } from '../../../base/yaml/value.js';
import { AUTHORITIES, baseOf, CLUSTER_CA } from '../../../model/catalogs/certificates.js';
import { KUBECONFIGS } from '../../../model/catalogs/kubeconfigs.js';
import { COMPONENT_NAMES } from '../../../model/components/catalog.js';
import { hostPathOfFlag, hostVolumes, parsePod } from '../../../model/components/pods.js';
import { signerPath } from '../../../model/components/signer.js';
import { argValue } from '../../../model/config/derived.js';
import { amended, fromBase64 } from '../../../model/kubeconfig/client.js';
import { kubeconfigPath, MANIFESTS_DIRECTORY } from '../../../model/paths.js';
import { certificateBlocks, encodeBundle } from '../../../model/pki/bundle.js';
import { hasReached, sidesOf } from '../../../model/rotation/rotation.js';
import { amendTrust, successionsOf } from '../../../model/rotation/trust.js';
import type { FileChange } from '../../../model/steps.js';
import { readStored } from '../../../ports/files/kubeconfigs.js';
import { readBundle, readKey } from '../../../ports/files/pki.js';
import { signWith } from '../../certificates/signer.js';
import { hasComponent } from '../node.js';
import { changeTo, type NodeWork, type RotatingNode, writing } from '../procedure.js';
import { CROSS_SIGNED_FILE } from './authorities.js';

const CONTROLLER_MANAGER = 'kube-controller-manager';
/** A user may have pointed any of these at a list of their own. */
const TRUST_FLAGS = [
  ...['client-ca-file', 'requestheader-client-ca-file', 'kubelet-certificate-authority', 'etcd-cafile'],
  ...['root-ca-file', 'trusted-ca-file', 'peer-trusted-ca-file'],
];
const KUBECONFIG_PATHS = [...KUBECONFIGS.map(({ name }) => name), 'bootstrap-kubelet'].map((name) =>
  kubeconfigPath(name),
);

/** The controller manager cannot sign with a `ca.crt` of two certificates, so it gets a file of its own before that has two. */
export async function separateSigner(node: RotatingNode): Promise<NodeWork> {
  const { config, host, rotation } = node;
  const steps = hasReached(rotation, 'drop') ? [] : await signWith(node, 'own-file');
  if (steps.length === 0) return {};
  const base = baseOf(CLUSTER_CA, config.cluster);
  const [bundle = [], key] = [await readBundle(host, base), await readKey(host, base)];
  const signer = bundle.find((certificate) => key && certificate.checkPrivateKey(key));
  return { files: await changeTo(host, signerPath(CLUSTER_CA, config.cluster), signer?.toString(), 0o644), steps };
}

/** Most programs read their CAs only when they start, so all of them restart. */
export async function changeTrust(node: RotatingNode): Promise<NodeWork> {
  const { config, host, rotation } = node;
  const lists = new Set(await Promise.all(trustFilesOf(node).map(async (path) => (await host.realPath(path)) ?? path)));
  const files: FileChange[] = [];
  for (const path of KUBECONFIG_PATHS) {
    const stored = await readStored(host, path);
    const { 'certificate-authority': file, 'certificate-authority-data': data } = stored?.entry.cluster ?? {};
    if (file) lists.add(posix.resolve(posix.dirname(path), file));
    const trust = data && amendTrust(fromBase64(data), rotation, `the CA in ${path}`);
    if (!stored || !trust || trust === fromBase64(data)) continue;
    const cluster = { 'certificate-authority-data': Buffer.from(trust).toString('base64') };
    files.push(...(await changeTo(host, path, dumpYaml(amended(stored, { cluster })))));
  }
  for (const path of lists) {
    const text = await host.readText(path);
    if (text !== undefined) files.push(...(await changeTo(host, path, amendTrust(text, rotation, path))));
  }
  const own = ['kubelet', ...COMPONENT_NAMES].filter((name) => hasComponent(node, name));
  const work = writing(files, [...own, ...(await otherPodsWithKubeconfig(node))]);
  if (!hasReached(rotation, 'drop')) return work;
  const path = `${baseOf(CLUSTER_CA, config.cluster)}.crt`;
  const isSingle = certificateBlocks(amendTrust((await host.readText(path)) ?? '', rotation, path)).length === 1;
  return { ...work, steps: isSingle ? await signWith(node, 'ca') : [] };
}

function trustFilesOf({ config: { cluster }, observed: { manifests, kubelet, run } }: RotatingNode): string[] {
  const paths = [
    ...AUTHORITIES.map((spec) => `${baseOf(spec, cluster)}.crt`),
    ...[...manifests.values()].flatMap((pod) => TRUST_FLAGS.map((flag) => hostPathOfFlag(pod, flag))),
    valueAt(kubelet.config, ['authentication', 'x509', 'clientCAFile']),
    argValue(kubelet.flags, 'client-ca-file'),
    run?.ca?.path,
  ];
  return paths.filter((path): path is string => typeof path === 'string' && path.startsWith('/'));
}

/** One such as kube-vip mounts the file itself, and never sees the one that replaces it. */
export async function otherPodsWithKubeconfig({ host }: RotatingNode): Promise<string[]> {
  const files = ((await host.list(MANIFESTS_DIRECTORY)) ?? []).filter((name) => !name.startsWith('.'));
  const names = await Promise.all(
    files.map(async (file) => {
      const pod = parsePod(await host.readFile(`${MANIFESTS_DIRECTORY}/${file}`).catch(() => undefined));
      const mountsOne = pod && hostVolumes(pod).some(({ path }) => KUBECONFIG_PATHS.includes(path));
      return (mountsOne && pod.metadata?.name) || [];
    }),
  );
  return names.flat().filter((name) => !COMPONENT_NAMES.includes(name));
}

export async function changeSigner(node: RotatingNode): Promise<NodeWork> {
  const { config, host, rotation } = node;
  if (!hasReached(rotation, 'sign') || config.node.role === 'worker') return {};
  const { wanted: material } = sidesOf(rotation);
  const files: FileChange[] = [];
  for (const { spec, wanted } of successionsOf(rotation)) {
    const base = baseOf(spec, config.cluster);
    const [bundle, key] = [await readBundle(host, base), await readKey(host, base)];
    // An etcd node has only the key of etcd's CA, and gets no other.
    if (!bundle || !key) continue;
    if (!wanted.checkPrivateKey(key))
      files.push(...(await changeTo(host, `${base}.key`, material[`${spec.file}.key`])));
    // kubeadm signs with the first certificate.
    const rank = ({ publicKey }: typeof wanted): number => Number(!publicKey.equals(wanted.publicKey));
    if (rank(bundle[0]) > 0)
      files.push(...(await changeTo(host, `${base}.crt`, encodeBundle(bundle.toSorted((a, b) => rank(a) - rank(b))))));
    if (spec !== CLUSTER_CA) continue;
    const [signer, cross] = [
      signerPath(spec, config.cluster),
      posix.join(config.cluster.certificatesDir, CROSS_SIGNED_FILE),
    ];
    if (await host.stat(signer)) files.push(...(await changeTo(host, signer, wanted.toString())));
    files.push(...(await changeTo(host, cross, chainAt(node), 0o644)));
  }
  return writing(files, hasComponent(node, CONTROLLER_MANAGER) ? [CONTROLLER_MANAGER] : []);
}

/** The way back has the chain as it was: without the certificate that this rotation put first. */
function chainAt({ rotation: { material, isAborting } }: RotatingNode): string | undefined {
  const chain = certificateBlocks(material.new[CROSS_SIGNED_FILE] ?? '').map(({ text }) => text);
  return chain.slice(isAborting ? 1 : 0).join('') || undefined;
}
