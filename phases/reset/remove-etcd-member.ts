import { definePhase, type Phase } from '../../lib/workflow/phase.js';
import { emptyFolder } from './empty-folder.js';

const USUAL_DATA_FOLDER = '/var/lib/etcd';

export const removeEtcdMember: Phase = definePhase({
  name: 'remove-etcd-member',
  summary: "Delete the data of this node's etcd member",
  when: ({ executor }) => executor.kind === 'static-pod' || "cleanup-node deletes a process's data",
  async run(context): Promise<void> {
    const { config, host, report } = context;
    const { local } = config.cluster.etcd;
    if (local) return emptyFolder(context, local.dataDir);
    if (await host.stat(`${USUAL_DATA_FOLDER}/member`)) {
      report.warn(`${USUAL_DATA_FOLDER} was kept, since nothing shows that its data is this node's`, {
        hint: 'If no other etcd uses it, empty it before the next init.',
      });
    }
  },
});
