import { definePhase, type Phase } from '../../lib/engine/phase.js';
import { hostPathOfFlag } from '../../lib/model/components/pods.js';
import { manifestPath, RETIRED_ETCD } from '../../lib/model/paths.js';
import { readManifest } from '../../lib/ports/files/manifests.js';
import type { HostPort } from '../../lib/ports/host/port.js';
import { logFilesIn } from '../restore/move.js';
import { emptyFolder } from './empty-folder.js';
import { leaveEtcd } from './leave-etcd.js';

const USUAL_DATA_FOLDER = '/var/lib/etcd';

export const removeEtcdMember: Phase = definePhase({
  name: 'remove-etcd-member',
  summary: 'Take this node out of etcd, and delete its data',
  when: ({ executor }) => executor.kind === 'static-pod' || "cleanup-node deletes a process's data",
  async run(context): Promise<void> {
    const { config, host, report } = context;
    const { local } = config.cluster.etcd;
    if (local) {
      await leaveEtcd(context);
      // Started again on an empty folder, the first control plane's etcd would found a new cluster.
      await host.move({ from: manifestPath('etcd'), to: manifestPath(RETIRED_ETCD) });
      await emptyFolder(context, local.dataDir);
      await removeLog(host);
      await host.remove(manifestPath(RETIRED_ETCD));
      return;
    }
    if (await host.stat(`${USUAL_DATA_FOLDER}/member`)) {
      report.warn(`${USUAL_DATA_FOLDER} was kept, since nothing shows that its data is this node's`, {
        hint: 'If no other etcd uses it, empty it before the next init.',
      });
    }
  },
});

/** With `--wal-dir`, the newest data lies outside the data folder, perhaps among other files. */
async function removeLog(host: HostPort): Promise<void> {
  const pod = await readManifest(host, RETIRED_ETCD).catch(() => undefined);
  const folder = pod && hostPathOfFlag(pod, 'wal-dir');
  for (const name of folder ? await logFilesIn(host, folder) : []) await host.remove(`${folder}/${name}`);
}
