import type { Phase } from '../../lib/engine/phase.js';
import { KUBERNETES_DIRECTORY } from '../../lib/model/paths.js';
import { etcdPlaces } from './etcd-data.js';
import { logFilesIn, moveAcrossDisks } from './move.js';
import { type Plan, recordProgress } from './record.js';

export function putBack(plan: Plan): Phase {
  return {
    name: 'put-back',
    summary: "Put the backup's keys, files and etcd data in place",
    rerun: 'skip',
    async run(context): Promise<void> {
      const { host } = context;
      const { certificatesDir } = plan.cluster;
      const openFolders = [KUBERNETES_DIRECTORY, certificatesDir, `${certificatesDir}/etcd`];
      for (const path of openFolders) await host.ensureDirectory({ path, mode: 0o755 });
      for (const { path, content, mode, use } of plan.archive.files.toSorted(
        (a, b) => a.path.split('/').length - b.path.split('/').length,
      )) {
        // Its folder may have been all that kept a key private.
        const directoryMode = use === 'replace' ? 0o700 : 0o755;
        if (use !== 'reference')
          await host.ensureFile({ path, content, mode, directoryMode, policy: use, secret: true });
      }
      const { dataDir, staging, walDir } = await etcdPlaces(context, plan);
      await host.move({ from: `${staging}/data/member`, to: `${dataDir}/member` });
      const usual = `${dataDir}/member/wal`;
      if (walDir && walDir !== usual) {
        for (const name of await logFilesIn(host, usual))
          await moveAcrossDisks(host, `${usual}/${name}`, `${walDir}/${name}`);
      }
      await host.remove(staging);
      // etcd may start from here on, so a later try must not put the snapshot over what it has taken since.
      await recordProgress(host, plan, ['etcd-data', 'set-aside', 'put-back']);
    },
  };
}
