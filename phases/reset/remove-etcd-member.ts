import { etcdPeerUrl } from '../../lib/components/etcd.js';
import { messageOf, TkadmError } from '../../lib/errors/error.js';
import { podFlag } from '../../lib/etcd/access.js';
import { type EtcdHealth, type EtcdMember, hasPeerUrl, votersOf } from '../../lib/etcd/members.js';
import { removalObstacle } from '../../lib/etcd/remove.js';
import { readManifest } from '../../lib/node/stored-config.js';
import { definePhase, type Phase, type PhaseContext } from '../../lib/workflow/phase.js';
import { emptyFolder } from './empty-folder.js';

const USUAL_DATA_FOLDER = '/var/lib/etcd';
/** etcd changes its members only once they have been in touch for five seconds. */
const REMOVAL_TIMEOUT = 15_000;

export const removeEtcdMember: Phase = definePhase({
  name: 'remove-etcd-member',
  summary: 'Take this node out of etcd, and delete its data',
  when: ({ executor }) => executor.kind === 'static-pod' || "cleanup-node deletes a process's data",
  async run(context): Promise<void> {
    const { config, host, report } = context;
    const { local } = config.cluster.etcd;
    if (local) {
      await leaveEtcd(context);
      return emptyFolder(context, local.dataDir);
    }
    if (await host.stat(`${USUAL_DATA_FOLDER}/member`)) {
      report.warn(`${USUAL_DATA_FOLDER} was kept, since nothing shows that its data is this node's`, {
        hint: 'If no other etcd uses it, empty it before the next init.',
      });
    }
  },
});

/** Reset is for broken nodes too, so only one thing stops it: that it would break an etcd that still works. */
async function leaveEtcd({ config, host, etcd, report, signal }: PhaseContext): Promise<void> {
  const { node, given } = config;
  const goOn = (error: unknown): undefined => {
    signal.throwIfAborted();
    report.warn(`This node was not taken out of etcd. ${messageOf(error)}`, {
      hint: `If the cluster has other control planes, run \`tkadm etcd member remove ${node.name}\` on one of them.`,
    });
    return undefined;
  };
  const manifest = await readManifest(host, 'etcd').catch(() => undefined);
  const [peerUrl = etcdPeerUrl(node)] = podFlag(manifest, 'initial-advertise-peer-urls')?.split(',') ?? [];
  const ownIn = ({ members }: EtcdHealth): EtcdMember | undefined =>
    members.find((member) => hasPeerUrl(member, peerUrl));
  // Another node that is being reset at the same moment looks like a dead one until it has left.
  const isClear = (health: EtcdHealth): boolean =>
    health.members.every((member) => member.isHealthy || member === ownIn(health));
  const health = await etcd.using({ timeout: 0 }).health(isClear).catch(goOn);
  const own = health && ownIn(health);
  if (!health || !own || votersOf(health.members).every((voter) => voter === own)) return;

  const obstacle = removalObstacle(health, own);
  if (obstacle && health.hasQuorum && !given.reset?.force) {
    const hint = 'Bring the others back or remove them first. To give up the cluster, pass --force.';
    throw new TkadmError({ ...obstacle.toJSON(), hint });
  }
  if (obstacle) return goOn(obstacle);
  await etcd
    .using({ timeout: Math.min(node.timeouts.etcdAPICall, REMOVAL_TIMEOUT) })
    .remove(own)
    .catch(goOn);
}
