// Replacing the certificates that the retired CAs have signed. Each gets a new key too, since the old may have leaked with theirs.

import type { KeyObject, X509Certificate } from 'node:crypto';
import { posix } from 'node:path';
import { canonicalIp } from '../../../base/addresses/address.js';
import { together } from '../../../base/effects/together.js';
import { parseDuration } from '../../../base/time/duration.js';
import { dumpYaml } from '../../../base/yaml/dump.js';
import { baseOf, CLUSTER_CA, clientIdentity, LEAVES, type LeafSpec } from '../../../model/catalogs/certificates.js';
import { KUBECONFIGS } from '../../../model/catalogs/kubeconfigs.js';
import { COMPONENTS } from '../../../model/components/catalog.js';
import { argValue } from '../../../model/config/derived.js';
import { amended, embeddedCertificate, presenting } from '../../../model/kubeconfig/client.js';
import { NODES_GROUP } from '../../../model/objects/rbac.js';
import { KUBELET_DIRECTORY, kubeconfigPath } from '../../../model/paths.js';
import { type Bundle, parseBundle } from '../../../model/pki/bundle.js';
import type { Identity } from '../../../model/pki/identity.js';
import { issueCertificate, reissueCertificate } from '../../../model/pki/issue.js';
import { encodeKey, parseKey } from '../../../model/pki/keys.js';
import { namesIn } from '../../../model/pki/verify.js';
import { hasReached, sidesOf } from '../../../model/rotation/rotation.js';
import { type Succession, successionsOf } from '../../../model/rotation/trust.js';
import type { FileChange, Step } from '../../../model/steps.js';
import { rotatedCertificatePath } from '../../../node/kubelet/certificate.js';
import { stage } from '../../../node/rollout/step.js';
import { readStored } from '../../../ports/files/kubeconfigs.js';
import { writeCertificate } from '../../../ports/files/pki.js';
import { keyLike } from '../../certificates/renewable.js';
import { changeTo, type NodeWork, type RotatingNode } from '../procedure.js';
import { API_NAMES, signerIn } from './authorities.js';
import { otherPodsWithKubeconfig } from './trust.js';

/** The changes to one certificate, by its name in `certs renew`, or `kubelet`. */
type Replacement = readonly [name: string, files: readonly FileChange[]];

/** Where a certificate and its key are. Both may be in one file. */
interface PairFiles {
  readonly certificate: string;
  readonly key: string;
}

const SERVERS = ['apiserver', 'etcd-server', 'etcd-peer'];

export async function replaceClients(node: RotatingNode): Promise<NodeWork> {
  if (!hasReached(node.rotation, 'clients')) return {};
  const work = workFor(
    await together([
      ...LEAVES.filter(({ name }) => !SERVERS.includes(name)).map((spec) => replaceLeaf(node, spec)),
      ...KUBECONFIGS.map(({ name }) => replaceInKubeconfig(node, name)),
      replaceKubeletClient(node),
    ]),
  );
  return work.files?.length ? { ...work, restarts: await otherPodsWithKubeconfig(node) } : work;
}

export async function replaceServers(node: RotatingNode): Promise<NodeWork> {
  if (!hasReached(node.rotation, 'servers')) return {};
  const leaves = LEAVES.filter(({ name }) => SERVERS.includes(name)).map((spec) => replaceLeaf(node, spec));
  return workFor(await together([...leaves, replaceKubeletServer(node)]));
}

/** Each file goes with the restart of the program that reads it, if that needs one. */
function workFor(replacements: readonly Replacement[]): NodeWork {
  const [files, steps]: [FileChange[], Step[]] = [[], []];
  for (const [name, changes] of replacements.filter(([, changes]) => changes.length > 0)) {
    const reader = COMPONENTS.find((entry) => entry.certificates.includes(name) && !entry.reloadsCertificates);
    const program = name.startsWith('kubelet') ? 'kubelet' : reader?.name;
    if (program) steps.push({ name: program, files: changes });
    else files.push(...changes);
  }
  return { files, steps };
}

function successionOf({ rotation }: RotatingNode, authority = CLUSTER_CA): Succession | undefined {
  return successionsOf(rotation).find(({ spec }) => spec === authority);
}

/** One from an unrelated CA is the user's own affair. A run that was killed between a key and its certificate leaves a mismatch. */
function isOutdated(chain: Bundle, key: KeyObject | undefined, { wanted, retired }: Succession): boolean {
  if (chain[0].verify(wanted.publicKey)) return key !== undefined && !chain[0].checkPrivateKey(key);
  return chain.some((certificate) => certificate.verify(retired.publicKey));
}

/** @param identity in the place of the old certificate's */
async function successor(
  node: RotatingNode,
  old: X509Certificate,
  { spec }: Succession,
  identity?: Identity,
): Promise<{ key: KeyObject; certificate: X509Certificate }> {
  const { rotation, clock, dryRun } = node;
  const signer = signerIn(sidesOf(rotation).wanted, spec);
  // Keys take long to make, and a dry run's never leave memory.
  const key = dryRun ? signer.key : await keyLike(old, node);
  const terms = { key, now: clock.now(), lifetime: parseDuration(rotation.validityPeriod) };
  return {
    key,
    certificate: identity ? issueCertificate(identity, signer, terms) : reissueCertificate(old, signer, terms),
  };
}

/** The certificate in these files, if it is to be replaced. */
async function outdatedIn(
  { host }: RotatingNode,
  files: PairFiles,
  succession: Succession,
): Promise<X509Certificate | undefined> {
  const [pem, key] = await Promise.all([host.readText(files.certificate), host.readText(files.key)]);
  const chain = pem === undefined ? undefined : parseBundle(pem, files.certificate);
  return chain && isOutdated(chain, key ? parseKey(key, files.key) : undefined, succession) ? chain[0] : undefined;
}

async function replaceLeaf(node: RotatingNode, spec: LeafSpec): Promise<Replacement> {
  const { config, host } = node;
  const base = baseOf(spec, config.cluster);
  // A worker's files are never signed as they are: whoever has broken into it could have put any certificate there.
  const isOwn = config.node.role === 'control-plane' || (config.node.role === 'etcd' && spec.file.startsWith('etcd/'));
  const succession = isOwn ? successionOf(node, spec.authority) : undefined;
  const old = succession && (await outdatedIn(node, { certificate: `${base}.crt`, key: `${base}.key` }, succession));
  if (!old) return [spec.name, []];
  const { key, certificate } = await successor(node, old, succession);
  const signed = await stage(host, (staging) => writeCertificate(staging, base, certificate));
  return [spec.name, [...(await changeTo(host, `${base}.key`, encodeKey(key))), ...signed]];
}

async function replaceInKubeconfig(node: RotatingNode, name: string): Promise<Replacement> {
  const isKubelet = name === 'kubelet';
  const stored =
    isKubelet || node.config.node.role === 'control-plane'
      ? await readStored(node.host, kubeconfigPath(name))
      : undefined;
  const [chain, succession] = [stored && embeddedCertificate(stored), successionOf(node)];
  if (!stored || !chain || !succession || !isOutdated(chain, undefined, succession)) return [name, []];
  const { key, certificate } = await successor(
    node,
    chain[0],
    succession,
    isKubelet ? kubeletIdentity(node) : undefined,
  );
  const user = { ...presenting(key, certificate), 'client-key': undefined };
  return [`${name}.conf`, await changeTo(node.host, stored.path, dumpYaml(amended(stored, { user })))];
}

function kubeletIdentity({ config }: RotatingNode): Identity {
  return clientIdentity(`system:node:${config.node.name}`, [NODES_GROUP]);
}

/** tkadm signs it directly. So it needs no approver, and works for a node whose old identity no longer does. */
async function replaceKubeletClient(node: RotatingNode): Promise<Replacement> {
  const path = kubeconfigPath('kubelet');
  const { 'client-certificate': certificate, 'client-key': key } =
    (await readStored(node.host, path))?.entry.user ?? {};
  const beside = (file: string): string => posix.resolve(posix.dirname(path), file);
  const named = certificate && key ? [{ certificate: beside(certificate), key: beside(key) }] : [];
  return replaceKubeletPairs(node, rotatedCertificatePath(node.config), named, () => kubeletIdentity(node));
}

function replaceKubeletServer(node: RotatingNode): Promise<Replacement> {
  const { config, observed, rotation } = node;
  const setting = (flag: string, field: string): string[] => {
    const path = argValue(observed.kubelet.flags, flag) ?? observed.kubelet.config[field];
    return typeof path === 'string' && path ? [posix.resolve(KUBELET_DIRECTORY, path)] : [];
  };
  const named = setting('tls-cert-file', 'tlsCertFile').flatMap((certificate) =>
    setting('tls-private-key-file', 'tlsPrivateKeyFile').map((key) => ({ certificate, key })),
  );
  const reserved = config.node.role === 'control-plane' ? [] : (rotation.material.new[API_NAMES] ?? '').split('\n');
  const own = posix.join(posix.dirname(rotatedCertificatePath(config)), 'kubelet-server-current.pem');
  return replaceKubeletPairs(node, own, named, (old) => {
    const names = namesIn(old).filter((name) => !reserved.includes(name) && !name.includes('*'));
    const [dnsNames, addresses] = [
      names.filter((name) => !canonicalIp(name)),
      names.filter((name) => canonicalIp(name)),
    ];
    return { ...kubeletIdentity(node), dnsNames, addresses, usages: ['server'] };
  });
}

/** @param own the file in which the kubelet keeps a pair that it renews itself */
async function replaceKubeletPairs(
  node: RotatingNode,
  own: string,
  named: readonly PairFiles[],
  identityFor: (old: X509Certificate) => Identity,
): Promise<Replacement> {
  const [{ host }, succession] = [node, successionOf(node)];
  const changes: FileChange[] = [];
  for (const files of [{ certificate: own, key: own }, ...named.filter(({ certificate }) => certificate !== own)]) {
    const old = succession && (await outdatedIn(node, files, succession));
    if (!old) continue;
    const made = await successor(node, old, succession, identityFor(old));
    const [certificate, key] = [made.certificate.toString(), encodeKey(made.key)];
    if (files.key !== files.certificate) changes.push(...(await changeTo(host, files.key, key)));
    changes.push(
      ...(await changeTo(host, files.certificate, files.key === files.certificate ? certificate + key : certificate)),
    );
  }
  return ['kubelet', changes];
}
