import test from 'ava';
import { NotYet } from '../../../lib/base/time/retry.js';
import { TkadmError } from '../../../lib/index.js';
import type { NodeOnHost } from '../../../lib/node/diagnosis/kubelet.js';
import { whyUnstarted } from '../../../lib/node/diagnosis/unstarted.js';

const syncError = (reason: string) => `E1225 "Error syncing pod, skipping" err="${reason}" pod="kube-system/etcd-cp1"`;

function verdictOn(...journal: string[]) {
  const services = { status: async () => undefined, logs: async () => journal };
  const config = { node: { name: 'cp1' }, cluster: { etcd: {} }, given: {} };
  return whyUnstarted({ config, host: { services } } as unknown as NodeOnHost, 'etcd', {});
}

test('a pod sync that fails for no known cause is named once it has failed again, and is still waited for', async (t) => {
  const line = syncError('mkdir /sys/fs/cgroup/x: no such file');
  t.is(await verdictOn(line), undefined);
  t.true((await verdictOn(line, line)) instanceof NotYet);
});

test("a sandbox image that cannot be pulled is waited for, in each runtime's words", async (t) => {
  for (const words of ['failed to get sandbox image', 'failed to pull image', 'initializing source']) {
    const verdict = await verdictOn(
      syncError(`CreatePodSandboxError: rpc error: code = Unknown desc = ${words} pause`),
    );
    t.true(verdict instanceof NotYet);
    t.regex(`${verdict?.message}`, /cannot get its sandbox image/);
  }
});

test('a failed pull is waited for, and an image that is never to be pulled is not', async (t) => {
  t.true((await verdictOn(syncError('ErrImagePull: 503 Service Unavailable'))) instanceof NotYet);
  for (const reason of ['ErrImageNeverPull', 'InvalidImageName'])
    t.true((await verdictOn(syncError(reason))) instanceof TkadmError);
});
