import type { X509Certificate } from 'node:crypto';
import { codeOf, messageOf, type Problem, TkadmError } from '../../lib/base/errors/error.js';
import { dumpYaml } from '../../lib/base/yaml/dump.js';
import { definePhase, type Phase, type PhaseContext } from '../../lib/engine/phase.js';
import {
  ADMIN_GROUP,
  type AuthoritySpec,
  baseOf,
  CLUSTER_CA,
  clientIdentity,
  ETCD_CA,
} from '../../lib/model/catalogs/certificates.js';
import type { ExternalEtcd } from '../../lib/model/config/resolved.js';
import { presenting } from '../../lib/model/kubeconfig/client.js';
import { documentOf } from '../../lib/model/kubeconfig/document.js';
import { kubeconfigPath } from '../../lib/model/paths.js';
import type { Identity } from '../../lib/model/pki/identity.js';
import { issueCertificate } from '../../lib/model/pki/issue.js';
import { encodeKey, generateKey } from '../../lib/model/pki/keys.js';
import { hasEtcdNodes } from '../../lib/model/plan/nodes.js';
import { readTls } from '../../lib/ports/etcd/access.js';
import type { EtcdConnection } from '../../lib/ports/etcd/client.js';
import { etcdProblems, lackOfQuorum } from '../../lib/ports/etcd/health.js';
import { type EtcdHealth, hasPeerUrl, withMemberRunning } from '../../lib/ports/etcd/members.js';
import { readAuthority } from '../../lib/ports/files/pki.js';
import type { HostPort } from '../../lib/ports/host/port.js';
import { onControlPlane } from '../on-control-plane.js';
import { gatherSharedFiles } from './download-certs.js';
import { etcdIdentity, ownMember } from './etcd-member.js';
import { joinSettings } from './settings.js';

const BORROWED_LIFETIME = 3_600_000;

/** Stops the join, before anything is written, unless etcd is fit to take this node. */
export const checkEtcd: Phase = definePhase({
  name: 'check-etcd',
  summary: 'Check that etcd is fit for another control plane',
  rerun: 'skip',
  when: onControlPlane,
  async run(context): Promise<void> {
    const { external } = context.config.cluster.etcd;
    const problems = await (external ? externalProblems(context, external) : localProblems(context));
    if (problems.length === 0) return;
    const message = `etcd is not fit to take a new ${external ? 'control plane' : 'member'}`;
    const hint = 'Mend that, and run the same command again.';
    throw new TkadmError({ code: 'etcd-unhealthy', message, problems, hint });
  },
});

async function localProblems(context: PhaseContext): Promise<Problem[]> {
  const { peerUrl } = etcdIdentity(context);
  const problemsIn = (health: EtcdHealth): Problem[] => {
    const own = health.members.find((member) => hasPeerUrl(member, peerUrl));
    // If this node's own member is down, starting it is what the run is for.
    return etcdProblems(own ? withMemberRunning(health, own.id) : health);
  };
  const etcd = context.etcd.using(await borrowedAccess(context));
  const health = await etcd.awaitHealth(async (now) => {
    await ownMember(context, now.members);
    // A member that is down may be restarting, but an alarm stays until someone clears it.
    return now.alarms.length > 0 ? undefined : problemsIn(now)[0];
  });
  return problemsIn(health);
}

/** No member is added, so a dead one is no obstacle. */
async function externalProblems(context: PhaseContext, external: ExternalEtcd): Promise<Problem[]> {
  // With a plan's own etcd nodes, this node has yet to issue its client certificate.
  const tls = hasEtcdNodes(context.config.given)
    ? (await borrowedAccess(context)).tls
    : await readTls(holding(context, await gatherSharedFiles(context)), external);
  const etcd = context.etcd.using({ tls });
  try {
    const health = await etcd.awaitHealth(lackOfQuorum);
    return health.hasQuorum && health.alarms.length === 0 ? [] : etcdProblems(health);
  } catch (error) {
    // An etcd with users of its own may let the API server's read keys, and nothing more.
    if (codeOf(error) !== 'etcd-refused') throw error;
    context.report.warn(`The health of the external etcd was not checked. ${messageOf(error)}`);
    return [];
  }
}

/** The host as it will read once the shared files are written. */
function holding({ host }: PhaseContext, shared: ReadonlyMap<string, string>): HostPort {
  return { ...host, readText: async (path) => shared.get(path) };
}

/**
 * This node has no credentials yet, so it signs some that last an hour and are never written. With an external CA,
 * those on its disk serve.
 */
export async function borrowedAccess(context: PhaseContext): Promise<EtcdConnection> {
  const { config, cluster, clock } = context;
  const [shared, key] = await Promise.all([gatherSharedFiles(context), generateKey('ECDSA-P256')]);
  const files = holding(context, shared);
  const sign = async (spec: AuthoritySpec, identity: Identity): Promise<X509Certificate | undefined> => {
    const signer = (await readAuthority(files, baseOf(spec, config.cluster)))?.signer;
    return signer && issueCertificate(identity, signer, { key, now: clock.now(), lifetime: BORROWED_LIFETIME });
  };
  const admin = await sign(CLUSTER_CA, clientIdentity('kubernetes-admin', [ADMIN_GROUP]));
  const client = await sign(ETCD_CA, clientIdentity('kube-etcd-healthcheck-client'));
  const kubeconfig = admin
    ? dumpYaml(documentOf({ ...joinSettings(context).discovered, user: presenting(key, admin) }))
    : kubeconfigPath('admin');
  const ca = shared.get(`${baseOf(ETCD_CA, config.cluster)}.crt`);
  return {
    cluster: cluster.using({ kubeconfig }),
    tls: client && { ca, cert: client.toString(), key: encodeKey(key) },
  };
}
