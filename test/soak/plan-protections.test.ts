import { writeFile } from 'node:fs/promises';
import { eventually, hostTest, startLoadBalancer, type TestHost } from '../hosts/index.js';
import { etcdctl, memberNames } from '../support/control-planes.js';
import { generatePlan, nodesWithRole } from '../support/plans.js';
import { scratchFolder } from '../support/scratch.js';

const BASE = {
  apiVersion: 'tkadm/v1alpha1',
  kind: 'TkadmConfiguration',
  nodePasswords: true,
  hardening: { profile: 'standard' },
};

async function secretAt(host: TestHost): Promise<string> {
  const own = `--server=https://${host.ipv4}:6443`;
  return atob(await host.kubectl(own, 'get', 'secret', 'probe', '-o=jsonpath={.data.value}'));
}

hostTest('a plan with node passwords and hardening outlasts the loss of each of its parts', async (t, lab) => {
  const { e1, cp1, cp2, lb } = await lab.up({ e1: 31, cp1: 11, cp2: 12, lb: 10 });
  const base = `${await scratchFolder(t)}/base.yaml`;
  await writeFile(base, JSON.stringify(BASE));
  const roles = { etcd: { e1: e1.ipv4 }, 'control-plane': { cp1: cp1.ipv4, cp2: cp2.ipv4 } };
  const plan = await generatePlan(t, await startLoadBalancer(lb, [cp1, cp2]), roles, `--config=${base}`);
  await plan.start(t, cp2, cp1, e1);
  await eventually(() => nodesWithRole(cp1, 'etcd'), { what: 'e1 to label itself', timeout: 30_000 }).catch(
    async (error) => {
      t.log(await e1.sh('journalctl -u tkadm-register -n 30'));
      throw error;
    },
  );
  const passwords = await cp1.kubectl(
    'get',
    'configmaps',
    '-n=tkadm-node-passwords',
    '-o=jsonpath={.items[*].metadata.name}',
  );
  t.regex(passwords, /^cp1 cp2 e1\b/);
  await cp1.kubectl(
    `--server=https://${cp1.ipv4}:6443`,
    'create',
    'secret',
    'generic',
    'probe',
    '--from-literal=value=hush',
  );
  t.regex(await etcdctl(e1, 'get', '/registry/secrets/default/probe'), /k8s:enc:/);
  t.is(await secretAt(cp2), 'hush');

  t.regex((await e1.exec(['tkadm', 'backup', '--file=/root/backup'])).stderr, /This is an etcd node/);
  await cp1.tkadm('backup', '--file=/root/backup');
  const archive = await cp1.sh('base64 /root/backup');

  // Both come back without their node passwords, and the first without any API server to ask.
  await cp1.destroy();
  await cp2.destroy();
  const rebuilt = await lab.up({ cp1: 11, cp2: 12 });
  await plan.start(t, rebuilt.cp1, rebuilt.cp2);
  t.deepEqual([await secretAt(rebuilt.cp1), await secretAt(rebuilt.cp2)], ['hush', 'hush']);
  t.is(await rebuilt.cp1.sh('systemctl is-active tkadm-approver'), 'active\n');

  for (const host of [e1, rebuilt.cp1, rebuilt.cp2]) await host.destroy();
  const { cp1: last } = await lab.up({ cp1: 11 });
  await last.writeFile('/root/backup.base64', archive);
  await last.sh('base64 -d /root/backup.base64 >/root/backup');
  await last.tkadm('restore', '--file=/root/backup', '--yes');
  t.deepEqual([await secretAt(last), await memberNames(last)], ['hush', ['cp1']]);
  t.regex(await last.kubectl('get', 'configmap', 'kubeadm-config', '-n=kube-system', '-o=yaml'), /etcd:\s+local:/);
});
