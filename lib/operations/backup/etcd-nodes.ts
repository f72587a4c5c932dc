// A cluster on a plan's etcd nodes is saved as a control plane with its own etcd, which is what restore can start.

import { dumpYaml } from '../../base/yaml/dump.js';
import { apiServerComponent } from '../../model/components/api-server.js';
import { etcdComponent } from '../../model/components/etcd.js';
import { parsePod } from '../../model/components/pods.js';
import { staticPod } from '../../model/components/static-pod.js';
import { gatherSurroundings } from '../../model/components/surroundings.js';
import { DEFAULT_ETCD_DATA_DIR } from '../../model/config/cluster-defaults.js';
import type { ResolvedCluster, ResolvedConfig } from '../../model/config/resolved.js';
import { manifestPath } from '../../model/paths.js';
import { carryEdits } from '../../node/desired/edits.js';
import { STATE_FILE } from '../../node/store/state.js';
import type { HostPort } from '../../ports/host/port.js';
import type { SavedFile } from '../archive/description.js';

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
