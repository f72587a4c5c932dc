import { randomUUID } from 'node:crypto';
import type { V1Pod } from '@kubernetes/client-node';
import { TkadmError } from '../../lib/base/errors/error.js';
import type { Phase, PhaseContext } from '../../lib/engine/phase.js';
import { hostPathOfFlag, podFlag } from '../../lib/model/components/pods.js';
import { mainContainer } from '../../lib/model/objects/containers.js';
import { stopKubelet, wakeKubelet } from '../../lib/node/rollout/kubelet-service.js';
import type { Backup } from '../../lib/operations/backup/verify.js';
import type { JobOutcome } from '../../lib/ports/cri/runtime.js';
import { containerLogLines, verdictOf } from '../../lib/ports/executor/log-lines.js';
import { restoredPod } from './manifests.js';

/** Where etcd's data is to be, and where it is made ready. One is inside the other, so that moving it is one step. */
export interface EtcdPlaces {
  readonly pod: V1Pod | undefined;
  readonly dataDir: string;
  readonly staging: string;
  /** Where `--wal-dir` puts the write-ahead log, often on a disk of its own. */
  readonly walDir?: string;
}

const JOB_TIMEOUT = 3_600_000;
/** More writes than any etcd keeps up for long. */
const REVISIONS_PER_MILLISECOND = 100;
const LEAST_BUMP = 10_000_000;

export async function etcdPlaces(context: PhaseContext, backup: Backup): Promise<EtcdPlaces> {
  const pod = await restoredPod(context, backup, 'etcd');
  const dataDir = pod && hostPathOfFlag(pod, 'data-dir');
  if (dataDir) return { pod, dataDir, staging: `${dataDir}/tkadm-restore`, walDir: hostPathOfFlag(pod, 'wal-dir') };
  throw new TkadmError({
    code: 'etcd-restore-failed',
    message: "In the backup, etcd's --data-dir is not in a hostPath volume, so there is nowhere to put its data",
    hint: 'Unpack the archive with tar, and restore the snapshot with etcdutl.',
  });
}

/**
 * How far to move the revision on, so that it is past any that a watcher has seen. A fixed step would not be enough
 * for a second restore, so the new revision follows the clock.
 */
export function revisionBump(revision: string, now: Date): number {
  return Math.max(LEAST_BUMP, now.getTime() * REVISIONS_PER_MILLISECOND - Number(revision));
}

/** All that can go wrong with the snapshot or the disk does so here, while an old control plane is still whole. */
export function etcdData(backup: Backup): Phase {
  return {
    name: 'etcd-data',
    summary: "Make etcd's data from the snapshot",
    rerun: 'skip',
    async run(context): Promise<void> {
      const { host, report } = context;
      const places = await etcdPlaces(context, backup);
      const { dataDir, staging } = places;
      const snapshot = `${staging}/snapshot.db`;
      const kubeletRan = (await host.services.status('kubelet'))?.active;
      await host.ensureDirectory({ path: dataDir, mode: 0o700 });
      await host.remove(staging);
      try {
        await host.ensureDirectory({ path: staging, mode: 0o700 });
        await host.writeStream({ path: snapshot, mode: 0o600, content: () => backup.archive.snapshot(host) });
        // The kubelet would kill the restore's pod, since it did not start it.
        await stopKubelet(host);
        await runEtcdTool(context, backup, places);
        await host.remove(snapshot);
      } catch (error) {
        await host.remove(staging).catch(() => {});
        if (kubeletRan && (await host.services.status('kubelet').catch(() => undefined))?.active !== true) {
          const hint = 'To keep the cluster as it is, start it again.';
          await wakeKubelet(host).catch(() => report.warn('The kubelet may have been left stopped', { hint }));
        }
        throw error;
      }
    },
  };
}

async function runEtcdTool(context: PhaseContext, { archive }: Backup, { pod, staging }: EtcdPlaces): Promise<void> {
  const { config, host, clock } = context;
  const runtime = host.runtime(config.node.criSocket);
  const image = mainContainer(pod)?.image ?? '';
  const args = [
    ...['snapshot', 'restore', `${staging}/snapshot.db`, `--data-dir=${staging}/data`],
    ...['name', 'initial-cluster', 'initial-advertise-peer-urls'].map((flag) => `--${flag}=${podFlag(pod, flag)}`),
    // With the usual token it would get the old cluster's ID, and a surviving member would take it for its own.
    `--initial-cluster-token=restored-${randomUUID()}`,
    `--bump-revision=${revisionBump(archive.etcd.revision, clock.now())}`,
    '--mark-compacted',
  ];
  const attempt = (program: string): Promise<JobOutcome | undefined> =>
    runtime.runJob({
      name: 'tkadm-restore',
      image,
      command: [program, ...args],
      folder: staging,
      timeout: JOB_TIMEOUT,
    });
  let outcome = await attempt('etcdutl');
  // An image of etcd 3.5 may have only etcdctl, which in that version does the same.
  if (outcome?.reason === 'StartError' && /not found/.test(outcome.message)) outcome = await attempt('etcdctl');
  // On an empty folder, etcd would start a new cluster without a word.
  if (!outcome || (outcome.exitCode === 0 && (await host.stat(`${staging}/data/member/snap/db`)))) return;
  const log = outcome.logPath ? containerLogLines((await host.readText(outcome.logPath)) ?? '') : [];
  const { line, evidence } = verdictOf([outcome.message || outcome.reason, ...log]);
  throw new TkadmError({
    code: 'etcd-restore-failed',
    message: `The tool in ${image} could not restore the snapshot: ${line}`,
    hint: `No data or key on this host has changed. etcd's disk needs room for twice the snapshot's ${Math.ceil(archive.snapshotSize / 2 ** 20)} MiB.`,
    evidence,
  });
}
