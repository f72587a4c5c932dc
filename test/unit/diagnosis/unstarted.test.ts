import test from 'ava';
import type { NodeOnHost } from '../../../lib/diagnosis/kubelet.js';
import { whyUnstarted } from '../../../lib/diagnosis/unstarted.js';

const LINE =
  'E1225 "Error syncing pod, skipping" err="mkdir /sys/fs/cgroup/x: no such file" pod="kube-system/etcd-cp1"';

function verdictOn(journal: string[]) {
  const services = { status: async () => undefined, logs: async () => journal };
  return whyUnstarted({ config: { node: { name: 'cp1' } }, host: { services } } as unknown as NodeOnHost, 'etcd', {});
}

test('a pod sync that fails for no known cause counts only once it has failed again', async (t) => {
  t.is(await verdictOn([LINE]), undefined);
  t.is((await verdictOn([LINE, LINE]))?.code, 'component-failed');
});
