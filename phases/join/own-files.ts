// What a joining control plane must have of its own, checked before etcd is touched.

import { TkadmError } from '../../lib/base/errors/error.js';
import type { PhaseContext } from '../../lib/engine/phase.js';
import { KUBECONFIGS } from '../../lib/model/catalogs/kubeconfigs.js';
import { podFlag } from '../../lib/model/components/pods.js';
import { describeStorage, isEncrypted } from '../../lib/model/hardening/decryption.js';
import { ENCRYPTION_FLAG } from '../../lib/model/hardening/flags.js';
import { etcdKeyOf } from '../../lib/model/objects/protobuf.js';
import { kubeconfigPath } from '../../lib/model/paths.js';
import type { Check } from '../../lib/node/checks/check.js';
import { flagFiles } from '../../lib/node/checks/flag-files.js';
import { type DesiredNode, desiredNode, podIn } from '../../lib/node/desired/desired.js';
import { pkiFiles } from '../../lib/operations/backup/catalog.js';
import type { EtcdPort } from '../../lib/ports/etcd/port.js';
import { readManifest } from '../../lib/ports/files/manifests.js';
import { readPatches } from '../../lib/ports/files/patches.js';
import { gatherSurroundings } from '../../lib/ports/files/surroundings.js';

/** @param shared the paths of the files that the join has fetched */
export async function flagFilesCheck(context: PhaseContext, shared: readonly string[]): Promise<Check> {
  const { components } = await nodeToCome(context);
  const toCome = [
    ...shared,
    ...pkiFiles(context.config.cluster),
    ...KUBECONFIGS.map(({ name }) => kubeconfigPath(name)),
    ...components.flatMap(({ files }) => files),
  ];
  return flagFiles(
    context.host,
    components.map(({ pod }) => pod),
    toCome,
  );
}

/** Where encryption was turned on by hand, the cluster's config does not tell. The Secrets in etcd do. */
export async function refuseLackOfEncryption(context: PhaseContext, etcd: EtcdPort): Promise<void> {
  // A manifest that single phases have written may have been edited since.
  const written = context.history === 'none' ? await readManifest(context.host, 'kube-apiserver') : undefined;
  const pod = written ?? podIn(await nodeToCome(context), 'kube-apiserver');
  if (podFlag(pod, ENCRYPTION_FLAG)) return;
  for await (const { key, value } of etcd.scan(etcdKeyOf('secrets/', podFlag(pod, 'etcd-prefix')))) {
    if (!isEncrypted(value)) continue;
    throw new TkadmError({
      code: 'encryption-in-use',
      message: `${key} is ${describeStorage(value)}, and this node's API server would have no --${ENCRYPTION_FLAG}`,
      hint: 'On a control plane that has the flag, run `tkadm config export > cluster.yaml` and `tkadm apply --config cluster.yaml`. Copy the file that the flag names here, and run the same command again.',
    });
  }
}

async function nodeToCome({ config, host }: PhaseContext): Promise<DesiredNode> {
  const surroundings = await gatherSurroundings(host, config.cluster, []);
  return desiredNode(config, { surroundings }, { patches: await readPatches(host, config) });
}
