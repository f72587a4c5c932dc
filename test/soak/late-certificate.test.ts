import { setTimeout as sleep } from 'node:timers/promises';
import { hostTest, joinArguments } from '../hosts/index.js';
import { VERSION_FLAG } from '../support/control-planes.js';
import { nodeNames } from '../support/hosts.js';
import { processIds } from '../support/rollouts.js';

hostTest('a kubelet whose certificate came late is started again, which ends its back-off', async (t, lab) => {
  const { cp1, w1 } = await lab.up({ cp1: 11, w1: 21 });
  const join = joinArguments(await cp1.tkadm('init', VERSION_FLAG));
  const approver = (await processIds(cp1))['kube-controller-manager'];
  await cp1.sh(`kill -STOP ${approver}`);
  const joining = w1.spawn(['tkadm', ...join]);
  await joining.waitForOutput(/the CSR \S+ is pending/);
  await sleep(5_000);
  await cp1.sh(`kill -CONT ${approver}`);
  const { code, stdout } = await joining.result;
  t.is(code, 0);
  t.regex(stdout, /\[kubelet-wait-bootstrap] Ran systemctl restart kubelet/);
  t.deepEqual(await nodeNames(cp1), ['cp1', 'w1']);
});
