import type { X509Certificate } from 'node:crypto';
import { type Problem, TkadmError } from '../../lib/errors/error.js';
import type { EtcdConnection } from '../../lib/etcd/client.js';
import { etcdProblems } from '../../lib/etcd/health.js';
import { type EtcdHealth, hasPeerUrl, isQuorum } from '../../lib/etcd/members.js';
import { presenting } from '../../lib/kubeconfig/client.js';
import { documentOf } from '../../lib/kubeconfig/document.js';
import { kubeconfigPath } from '../../lib/node/paths.js';
import type { Identity } from '../../lib/pki/identity.js';
import { issueCertificate } from '../../lib/pki/issue.js';
import { encodeKey, generateKey } from '../../lib/pki/keys.js';
import { readAuthority } from '../../lib/pki/store.js';
import { definePhase, type Phase, type PhaseContext } from '../../lib/workflow/phase.js';
import { dumpYaml } from '../../lib/yaml/dump.js';
import { ADMIN_GROUP, type AuthoritySpec, baseOf, CLUSTER_CA, clientIdentity, ETCD_CA } from '../certs/catalog.js';
import { gatherSharedFiles } from './download-certs.js';
import { etcdIdentity, ownMember } from './etcd-member.js';
import { joinSettings, withLocalEtcd } from './settings.js';

/** The API server has just answered, so etcd is up, and it is the way there that is blocked. */
const UNREACHABLE = 15_000;
const BORROWED_LIFETIME = 3_600_000;

/** Stops the join, before anything is written, unless etcd is fit to take this node. */
export const checkEtcd: Phase = definePhase({
  name: 'check-etcd',
  summary: 'Check that etcd can take a new member',
  rerun: 'skip',
  when: withLocalEtcd,
  async run(context): Promise<void> {
    const { peerUrl } = etcdIdentity(context);
    const problemsIn = (health: EtcdHealth): Problem[] => {
      // If this node's own member is down, starting it is what the run is for.
      const members = health.members.map((member) =>
        hasPeerUrl(member, peerUrl) ? { ...member, isHealthy: true } : member,
      );
      return etcdProblems({ ...health, members, hasQuorum: isQuorum(members) });
    };
    const etcd = context.etcd.using(await borrowedAccess(context));
    const health = await etcd.health((now) => now.alarms.length > 0 || problemsIn(now).length === 0);
    await ownMember(context, health.members);
    const problems = problemsIn(health);
    if (problems.length === 0) return;
    const hint = 'Mend that, and run the same command again.';
    throw new TkadmError({ code: 'etcd-unhealthy', message: 'etcd is not fit to take a new member', problems, hint });
  },
});

/**
 * This node has no credentials yet, so it signs some that last an hour and are never written. With an external CA,
 * those on its disk serve.
 */
export async function borrowedAccess(context: PhaseContext): Promise<EtcdConnection> {
  const { config, host, cluster, clock } = context;
  const [shared, key] = await Promise.all([gatherSharedFiles(context), generateKey('ECDSA-P256')]);
  const files = { ...host, readText: async (path: string): Promise<string | undefined> => shared.get(path) };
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
    timeout: Math.min(config.node.timeouts.etcdAPICall, UNREACHABLE),
  };
}
