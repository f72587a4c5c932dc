import { countKeys, type Phase, type PhaseContext } from '../../lib/engine/phase.js';
import {
  AUTHORITIES,
  type AuthoritySpec,
  baseOf,
  isInUse,
  type LeafSpec,
  leavesOf,
  type Pair,
  SERVICE_ACCOUNT,
} from '../../lib/model/catalogs/certificates.js';
import { ensureAuthority, makesSharedKeys, missingSharedFiles } from '../../lib/node/credentials/authority.js';
import { ensureEncryptionKey } from '../../lib/node/credentials/hardening.js';
import { ensureLeaf } from '../../lib/node/credentials/leaf.js';
import { isExternal } from '../../lib/ports/files/pki.js';
import { ensureServiceAccountKey } from './service-account.js';

async function lacksKey({ config, host }: PhaseContext, pair: Pair): Promise<boolean> {
  return !(await host.stat(`${baseOf(pair, config.cluster)}.key`));
}

async function canSign({ config, host }: PhaseContext, authority: AuthoritySpec): Promise<boolean> {
  return isInUse(authority, config.cluster) && !(await isExternal(host, baseOf(authority, config.cluster)));
}

function whenInUse(authority: AuthoritySpec): Phase['when'] {
  return ({ config }) => isInUse(authority, config.cluster) || 'etcd is external';
}

function authorityPhase(spec: AuthoritySpec): Phase {
  return {
    name: spec.name,
    summary: `Create ${spec.purpose}`,
    needs: 'host',
    when: whenInUse(spec),
    keysNeeded: async (context) =>
      Number(makesSharedKeys(context.config) && (await canSign(context, spec)) && (await lacksKey(context, spec))),
    run: (context) => ensureAuthority(context, spec),
  };
}

function leafPhase(spec: LeafSpec): Phase {
  return {
    name: spec.name,
    summary: `Issue ${spec.purpose}`,
    needs: 'host',
    when: whenInUse(spec.authority),
    keysNeeded: async (context) => Number((await canSign(context, spec.authority)) && (await lacksKey(context, spec))),
    run: (context) => ensureLeaf(context, spec),
  };
}

const children: readonly Phase[] = [
  ...AUTHORITIES.flatMap((authority) => [authorityPhase(authority), ...leavesOf(authority).map(leafPhase)]),
  {
    name: SERVICE_ACCOUNT.name,
    summary: `Create ${SERVICE_ACCOUNT.purpose}`,
    needs: 'host',
    keysNeeded: async (context) =>
      Number(makesSharedKeys(context.config) && (await lacksKey(context, SERVICE_ACCOUNT))),
    run: ensureServiceAccountKey,
  },
];

/** Makes a control plane's CAs, certificates and service-account key. It keeps those that exist, and never replaces a key. */
export const certs: Phase = {
  name: 'certs',
  summary: 'Make the certificates and keys',
  needs: 'host',
  rerun: 'verify',
  run: ensureEncryptionKey,
  children,
};

/** Refuses a joining control plane that lacks any of the files that it must share with the others. */
export async function requireSharedFiles({ config, host }: Pick<PhaseContext, 'config' | 'host'>): Promise<void> {
  const paths = [
    ...AUTHORITIES.filter((spec) => isInUse(spec, config.cluster)).map((spec) => `${baseOf(spec, config.cluster)}.crt`),
    `${baseOf(SERVICE_ACCOUNT, config.cluster)}.key`,
  ];
  const found = await Promise.all(paths.map((path) => host.stat(path)));
  const missing = paths.filter((_, index) => !found[index]);
  if (missing.length > 0) throw missingSharedFiles(missing);
}

/** Join's `control-plane-prepare/certs`, which in kubeadm is one phase with no children. */
export const joinCerts: Phase = {
  name: 'certs',
  summary: "Issue this control plane's own certificates",
  rerun: 'verify',
  keysNeeded: (context) => (context.config.node.role === 'control-plane' ? countKeys(children, context) : 0),
  async run(context): Promise<void> {
    await requireSharedFiles(context);
    for (const authority of AUTHORITIES.filter((spec) => isInUse(spec, context.config.cluster))) {
      await ensureAuthority(context, authority);
      for (const leaf of leavesOf(authority)) await ensureLeaf(context, leaf);
    }
    await ensureServiceAccountKey(context);
  },
};
