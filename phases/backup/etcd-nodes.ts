// A cluster on a plan's etcd nodes is saved as a control plane with its own etcd, which is what restore can start.

import type { SavedFile } from '../../lib/backup/description.js';
import { carryEdits } from '../../lib/backup/edits.js';
import { parsePod } from '../../lib/backup/pods.js';
import { apiServerComponent } from '../../lib/components/api-server.js';
import { etcdComponent } from '../../lib/components/etcd.js';
import { staticPod } from '../../lib/components/static-pod.js';
import { gatherSurroundings } from '../../lib/components/surroundings.js';
import { DEFAULT_ETCD_DATA_DIR } from '../../lib/config/cluster-defaults.js';
import type { ResolvedCluster, ResolvedConfig } from '../../lib/config/resolved.js';
import type { HostPort } from '../../lib/host/port.js';
import { manifestPath } from '../../lib/node/paths.js';
import { STATE_FILE } from '../../lib/node/state.js';
import { dumpYaml } from '../../lib/yaml/dump.js';

/** The config and the files of this control plane, as they would be if it ran etcd itself. */
export async function withOwnEtcd(
  host: HostPort,
  config: ResolvedConfig,
  files: readonly SavedFile[],
): Promise<{ cluster: ResolvedCluster; files: SavedFile[] }> {
  const stacked = { ...config, cluster: { ...config.cluster, etcd: { local: { dataDir: DEFAULT_ETCD_DATA_DIR } } } };
  const surroundings = await gatherSurroundings(host, config.cluster, []);
  const [plain, fresh] = [config, stacked].map((one) =>
    JSON.parse(JSON.stringify(staticPod(apiServerComponent(one, surroundings)))),
  );
  const manifest = (name: string, pod: unknown): SavedFile => ({
    path: manifestPath(name),
    use: 'reference',
    mode: 0o600,
    content: Buffer.from(dumpYaml(pod)),
  });
  // The record is of a node with another config.
  const kept = files
    .filter(({ path }) => path !== STATE_FILE)
    .map((file) =>
      file.path === manifestPath('kube-apiserver')
        ? manifest('kube-apiserver', carryEdits({ plain, edited: parsePod(file.content), fresh }))
        : file,
    );
  return { cluster: stacked.cluster, files: [...kept, manifest('etcd', staticPod(etcdComponent(stacked)))] };
}
