import type { V1Pod } from '@kubernetes/client-node';
import { dumpYaml } from '../../lib/base/yaml/dump.js';
import type { PhaseContext } from '../../lib/engine/phase.js';
import type { Component } from '../../lib/model/components/component.js';
import { hostPathOfFlag, hostVolumes, parsePod, podFlag } from '../../lib/model/components/pods.js';
import { surroundingsBehind } from '../../lib/model/components/signer.js';
import { CA_FOLDERS } from '../../lib/model/components/surroundings.js';
import { manifestPath } from '../../lib/model/paths.js';
import { desiredNode, podIn } from '../../lib/node/desired/desired.js';
import { mergePod } from '../../lib/node/desired/merge-pod.js';
import { type Backup, savedFile } from '../../lib/operations/backup/verify.js';
import { gatherSurroundings } from '../../lib/ports/files/surroundings.js';

/** They speak of the old members. */
const STALE_ETCD_FLAGS = ['--initial-cluster-state', '--force-new-cluster'];

/** A component's pod, with all that made the old node's differ from its config. Nothing if that node did not run it. */
export async function restoredPod(
  { config, host }: PhaseContext,
  backup: Backup,
  name: string,
): Promise<V1Pod | undefined> {
  const present = parsePod(savedFile(backup, manifestPath(name)));
  if (!present) return undefined;
  const { advertiseAddress, bindPort } = backup.archive.node;
  const node = { ...config.node, name: backup.archive.node.name, localAPIEndpoint: { advertiseAddress, bindPort } };
  const surroundings = await gatherSurroundings(host, config.cluster, []);
  const caFolders = CA_FOLDERS.filter((folder) => hostVolumes(present).some(({ path }) => path === folder));
  const then = surroundingsBehind(present, config.cluster, { ...surroundings, caFolders });
  const written = podIn(desiredNode({ ...config, node }, { surroundings: then }), name);
  const wanted = podIn(desiredNode(config, { surroundings }), name);
  const pod = mergePod({ written: [written], present, wanted }).document;
  return name === 'etcd' ? asOnlyMember(pod) : pod;
}

function asOnlyMember(pod: V1Pod): V1Pod {
  const peers = podFlag(pod, 'initial-advertise-peer-urls')?.split(',') ?? [];
  const alone = `--initial-cluster=${peers.map((url) => `${podFlag(pod, 'name')}=${url}`).join(',')}`;
  // The restored log cannot be put in a folder that only the container has.
  const stale = hostPathOfFlag(pod, 'wal-dir') ? STALE_ETCD_FLAGS : [...STALE_ETCD_FLAGS, '--wal-dir'];
  const mended = (words: string[] | undefined): string[] | undefined =>
    words
      ?.filter((word) => !stale.includes(word.replace(/=.*/, '')))
      .map((word) => (word.startsWith('--initial-cluster=') ? alone : word));
  const containers = (pod.spec?.containers ?? []).map((container, index) =>
    index === 0 ? { ...container, command: mended(container.command), args: mended(container.args) } : container,
  );
  return { ...pod, spec: { ...pod.spec, containers } };
}

/** The context in which init's phases write those pods. */
export function keepingEdits(context: PhaseContext, backup: Backup): PhaseContext {
  const { config, host, report } = context;
  async function ensure(component: Component): Promise<boolean> {
    const pod = await restoredPod(context, backup, component.name);
    if (!pod) return false;
    const [path, content] = [manifestPath(component.name), dumpYaml(pod)];
    const old = backup.archive.node.advertiseAddress;
    const words = content.split(old.includes(':') ? /[^\da-f:]/ : /[^\d.]/);
    if (old !== config.node.localAPIEndpoint.advertiseAddress && words.includes(old)) {
      const hint = 'It comes from extraArgs, a patch or an edit. If the pod does not start, correct it there.';
      report.warn(`${path} still names the old address ${old}`, { hint });
    }
    for (const volume of hostVolumes(pod)) {
      if (volume.type === 'Directory') await host.ensureDirectory({ path: volume.path, mode: 0o755 });
    }
    // Any that is there is this restore's own, and may have been corrected since it stopped.
    return host.ensureFile({ path, content, mode: 0o600, directoryMode: 0o700, policy: 'create' });
  }
  return { ...context, executor: { ...context.executor, ensure } };
}
