// An API server is not restarted into a state in which it cannot read what etcd holds.

import type { V1Pod } from '@kubernetes/client-node';
import { TkadmError } from '../../base/errors/error.js';
import type { PhaseContext } from '../../engine/phase.js';
import { hostPathOfFlag, parsePod, podFlag } from '../../model/components/pods.js';
import { describeStorage, readabilityWith } from '../../model/hardening/decryption.js';
import { ENCRYPTION_FLAG } from '../../model/hardening/flags.js';
import { etcdKeyOf } from '../../model/objects/protobuf.js';
import { manifestPath } from '../../model/paths.js';
import type { Step } from '../../model/steps.js';
import { readManifest } from '../../ports/files/manifests.js';
import { predates } from '../rollout/containers.js';

const API_SERVER = 'kube-apiserver';

type Context = Pick<PhaseContext, 'config' | 'host' | 'cluster' | 'etcd' | 'report' | 'clock' | 'signal'>;

/** Fails if these steps start an API server with other encryption settings, and that one could not read all its data. */
export async function requireReadableData(context: Context, steps: readonly Step[]): Promise<void> {
  const { host } = context;
  const present = await readManifest(host, API_SERVER);
  // A new etcd restarts the API server too.
  if (!present || !steps.some(({ name }) => name === API_SERVER || name === 'etcd')) return;
  const change = steps.flatMap(({ files }) => files).find(({ path }) => path === manifestPath(API_SERVER));
  const wanted = parsePod(Buffer.from(change?.after ?? '')) ?? present;
  const file = hostPathOfFlag(wanted, ENCRYPTION_FLAG);
  const isSameFile =
    podFlag(present, ENCRYPTION_FLAG) === podFlag(wanted, ENCRYPTION_FLAG) &&
    hostPathOfFlag(present, ENCRYPTION_FLAG) === file;
  // The API server that runs has read the file only if that was written before it started.
  if (isSameFile && (!file || ((await host.stat(file)) && !(await predates(context, API_SERVER, [file]))))) return;
  // Nothing is known of a file that comes from the image or from another kind of volume.
  if (!file && podFlag(wanted, ENCRYPTION_FLAG) && !hostPathOfFlag(present, ENCRYPTION_FLAG)) return;
  await requireReadableBy(context, wanted, file);
}

async function requireReadableBy({ host, etcd }: Context, pod: V1Pod, file: string | undefined): Promise<void> {
  const prefix = etcdKeyOf('', podFlag(pod, 'etcd-prefix'));
  const text = file && (await host.readText(file));
  const isReadable = await readabilityWith(text, prefix);
  for await (const stored of etcd.scan(prefix)) {
    if (isReadable(stored)) continue;
    const flag = podFlag(pod, ENCRYPTION_FLAG);
    const cause = [
      !flag && `It would have no --${ENCRYPTION_FLAG}`,
      !file && `No volume would give it ${flag}`,
      text === undefined && `${file} does not exist`,
      `${file} has no provider and key that can read it`,
    ].find(Boolean);
    throw new TkadmError({
      code: 'encryption-in-use',
      message: `Nothing was restarted: the API server could no longer read ${stored.key}, which is ${describeStorage(stored.value)}. ${cause}`,
      hint: 'Keep the flag, its volume and every provider and key that has been used. `tkadm config export` prints a config with the flag and the volume. To retire a key, first list its successor before it, and write each object again.',
    });
  }
}
