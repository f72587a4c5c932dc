import type { Phase } from '../../lib/workflow/phase.js';
import { etcdPlaces } from './etcd-data.js';
import { type Plan, recordProgress } from './record.js';

export function putBack(plan: Plan): Phase {
  return {
    name: 'put-back',
    summary: "Put the backup's keys, files and etcd data in place",
    rerun: 'skip',
    async run(context): Promise<void> {
      const { host } = context;
      for (const { path, content, mode, use } of plan.archive.files) {
        if (use !== 'reference') await host.ensureFile({ path, content, mode, policy: use, secret: true });
      }
      const { dataDir, staging } = await etcdPlaces(context, plan);
      await host.move({ from: `${staging}/data/member`, to: `${dataDir}/member` });
      await host.remove(staging);
      // etcd may start from here on, so a later try must not put the snapshot over what it has taken since.
      await recordProgress(host, plan, ['etcd-data', 'set-aside', 'put-back']);
    },
  };
}
