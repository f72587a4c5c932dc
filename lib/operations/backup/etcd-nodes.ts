// A cluster on a plan's etcd nodes is saved as a control plane with its own etcd, which is what restore can start.

import type { V1Pod } from '@kubernetes/client-node';
import { dumpYaml } from '../../base/yaml/dump.js';
import { parsePod } from '../../model/components/pods.js';
import { DEFAULT_ETCD_DATA_DIR } from '../../model/config/cluster-defaults.js';
import type { ResolvedCluster, ResolvedConfig } from '../../model/config/resolved.js';
import { manifestPath } from '../../model/paths.js';
import { desiredNode, podIn } from '../../node/desired/desired.js';
import { mergePod } from '../../node/desired/merge-pod.js';
import { isRecordPath } from '../../node/store/store.js';
import { gatherSurroundings } from '../../ports/files/surroundings.js';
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
  const [written, wanted] = [desiredNode(config, { surroundings }), desiredNode(stacked, { surroundings })];
  const withOwn = (present: V1Pod = {}): V1Pod =>
    mergePod({ written: [podIn(written, 'kube-apiserver')], present, wanted: podIn(wanted, 'kube-apiserver') })
      .document;
  const manifest = (name: string, pod: unknown): SavedFile => ({
    path: manifestPath(name),
    use: 'reference',
    mode: 0o600,
    content: Buffer.from(dumpYaml(pod)),
  });
  // A record that restore would read describes a node with another config.
  const kept = files
    .filter(({ path, use }) => !(isRecordPath(path) && use === 'reference'))
    .map((file) =>
      file.path === manifestPath('kube-apiserver') ? manifest('kube-apiserver', withOwn(parsePod(file.content))) : file,
    );
  return { cluster: stacked.cluster, files: [...kept, manifest('etcd', podIn(wanted, 'etcd'))] };
}
