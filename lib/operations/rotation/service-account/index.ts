// The rotation of the key that signs service account tokens.

import { createPublicKey, type KeyObject } from 'node:crypto';
import type { V1Secret } from '@kubernetes/client-node';
import { TkadmError } from '../../../base/errors/error.js';
import { baseOf, SERVICE_ACCOUNT } from '../../../model/catalogs/certificates.js';
import { podFlag } from '../../../model/components/pods.js';
import { keyAlgorithm } from '../../../model/config/derived.js';
import { algorithmOf, encodeKey, encodePublicKey, generateKey, parseKey } from '../../../model/pki/keys.js';
import { pemBlocks } from '../../../model/pki/pem.js';
import { hasReached, type Material, sidesOf } from '../../../model/rotation/rotation.js';
import { APPROVER_TOKEN } from '../../../node/passwords/rights.js';
import { readKey } from '../../../ports/files/pki.js';
import {
  changeTo,
  type Leftover,
  type NodeContext,
  type NodeWork,
  OLD_COPIES,
  type Procedure,
  type RotatingCluster,
  type RotatingNode,
  writing,
} from '../procedure.js';
import { isSignedWith, refreshProjectedTokens } from './tokens.js';

const FILE = `${SERVICE_ACCOUNT.file}.key`;
const LEGACY_TOKENS = { apiVersion: 'v1', kind: 'Secret', fieldSelector: 'type=kubernetes.io/service-account-token' };
/** The controller manager signs the tokens in Secrets, and keeps those of its own controllers in memory. */
const READERS = ['kube-apiserver', 'kube-controller-manager'];

export const serviceAccountKey: Procedure = {
  noun: 'the service account key',
  // client-go reads a pod's token again once a minute.
  grace: 70_000,
  present,
  async successors({ config }, old): Promise<Material> {
    return { [FILE]: encodeKey(await generateKey(algorithmOf(keyIn(old)) ?? keyAlgorithm(config.cluster))) };
  },
  onNode: [changeKeys, (node) => refreshProjectedTokens(node, keyIn(sidesOf(node.rotation).retired))],
  onCluster: renewOwnToken,
  leftovers,
};

function keyIn(material: Material): KeyObject {
  return parseKey(material[FILE] ?? '', FILE);
}

async function present({ config, host, observed }: NodeContext): Promise<Material> {
  const base = baseOf(SERVICE_ACCOUNT, config.cluster);
  const [api, key] = [observed.manifests.get('kube-apiserver'), await readKey(host, base)];
  const usual = { 'service-account-signing-key-file': `${base}.key`, 'service-account-key-file': `${base}.pub` };
  const [other] = Object.entries(usual).filter(([flag, path]) => podFlag(api, flag) !== path);
  if (key && !other) return { [FILE]: encodeKey(key) };
  throw new TkadmError({
    code: 'unsafe-change',
    message: `Nothing was changed: ${other ? `the API server's --${other[0]} is not ${other[1]}` : `there is no ${base}.key`}`,
    hint: 'tkadm rotates only that file. Rotate any other key where it is kept.',
  });
}

async function changeKeys({ config, host, rotation }: RotatingNode): Promise<NodeWork> {
  if (config.node.role !== 'control-plane') return {};
  const base = baseOf(SERVICE_ACCOUNT, config.cluster);
  const sides = sidesOf(rotation);
  const [wanted, retired] = [keyIn(sides.wanted), keyIn(sides.retired)];
  const blocks = pemBlocks((await host.readText(`${base}.pub`)) ?? '').map(({ text }) => text);
  const isOf = (key: KeyObject, pem: string): boolean => createPublicKey(pem).equals(createPublicKey(key));
  const kept = blocks.filter((pem) => !(hasReached(rotation, 'drop') && isOf(retired, pem)));
  const added = kept.some((pem) => isOf(wanted, pem)) ? [] : [encodePublicKey(wanted)];
  const isTrustRight = added.length === 0 && kept.length === blocks.length;
  const isSignerRight = !hasReached(rotation, 'sign') || (await readKey(host, base))?.equals(wanted);
  const files = [
    ...(isTrustRight ? [] : await changeTo(host, `${base}.pub`, [...kept, ...added].join(''))),
    ...(isSignerRight ? [] : await changeTo(host, `${base}.key`, sides.wanted[FILE])),
  ];
  return writing(files, rotation.stage === 'trust' ? ['kube-apiserver'] : READERS);
}

/** The controller manager fills a token Secret that has no token. */
async function renewOwnToken({ cluster, rotation }: RotatingCluster): Promise<void> {
  const secret = hasReached(rotation, 'tokens') && (await cluster.get<V1Secret>(APPROVER_TOKEN));
  if (secret && isSignedWith(tokenIn(secret), keyIn(sidesOf(rotation).retired)))
    await cluster.update(APPROVER_TOKEN, () => ({ data: { token: null } }));
}

function tokenIn({ data }: V1Secret): string {
  return Buffer.from(data?.token ?? '', 'base64').toString();
}

async function leftovers({ cluster, rotation }: RotatingCluster): Promise<Leftover[]> {
  const [retired, names] = [keyIn(sidesOf(rotation).retired), [] as string[]];
  for await (const secret of cluster.each<V1Secret>(LEGACY_TOKENS)) {
    const { namespace, name } = secret.metadata ?? {};
    const isOwn = namespace === APPROVER_TOKEN.namespace && name === APPROVER_TOKEN.name;
    if (!isOwn && isSignedWith(tokenIn(secret), retired)) names.push(`${namespace}/${name}`);
  }
  const secrets = `The tokens in these Secrets stop working. For a new one, run \`kubectl patch secret NAME -p '{"data":{"token":null}}'\`, and hand it to whatever uses it.`;
  return [
    ...(names.length > 0 ? [{ kind: 'secrets', message: secrets, names }] : []),
    {
      kind: 'tokens',
      message:
        'Tokens from `kubectl create token` stop working, and so does a pod that reads its token only once, or has copied it. Restart such pods. Give the new public key to whatever verifies tokens outside the cluster.',
    },
    ...OLD_COPIES,
  ];
}
