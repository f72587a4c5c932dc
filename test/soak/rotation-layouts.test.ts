// Rotations on clusters that `tkadm cluster apply` did not make.
import { controlPlaneArguments, eventually, hostTest, KUBERNETES_VERSION } from '../hosts/index.js';
import { etcdctl } from '../support/control-planes.js';
import { tkadmJson, writeConfig } from '../support/hosts.js';
import { generatePlan, nodesWithRole } from '../support/plans.js';
import { killRotation, rotate, sharedKeysOn } from '../support/rotation.js';
import { cluster, clusterJson, FILE, upWithWorkstation } from '../support/whole-cluster.js';

async function importFrom(desk, controlPlane): Promise<void> {
  await desk.writeFile(FILE, await desk.tkadm('cluster', 'import', `--ssh=ops@${controlPlane.ipv4}`));
}

hostTest("a plan's etcd node gets the renewal timer and a new CA, and none of the other keys", async (t, lab) => {
  const { desk, endpoint, cp1, e1 } = await upWithWorkstation(lab, { cp1: 11, e1: 31 });
  const base = await writeConfig(desk, { TkadmConfiguration: { renewCertificates: true } });
  const roles = { 'control-plane': { cp1: cp1.ipv4 }, etcd: { e1: e1.ipv4 } };
  const plan = await generatePlan(t, endpoint, roles, `--config=${desk.rootDirectory}${base}`);
  await plan.start(t, e1, cp1);
  await eventually(() => nodesWithRole(cp1, 'etcd'), { what: 'e1 to register' });
  await importFrom(desk, cp1);
  t.like(await cluster(desk, 'apply --dry-run'), { code: 0, stdout: 'Nothing to change.\n' });
  await e1.sh('systemctl start tkadm-renew');
  t.like((await tkadmJson(e1, 'status')).json.checks.at(-1), { name: 'renewal', state: 'ok' });

  const old = await e1.readFile('/etc/kubernetes/pki/etcd/ca.crt');
  await rotate(t, desk, 'ca');
  await rotate(t, desk, 'ca --finish');
  const [now, onControlPlane] = await Promise.all(
    [e1, cp1].map((host) => host.readFile('/etc/kubernetes/pki/etcd/ca.crt')),
  );
  t.true(now === onControlPlane && !now.includes(old));
  t.is(await e1.sh('cd /etc/kubernetes/pki; ls -d *'), 'ca.crt\netcd\n');
  t.regex(await etcdctl(e1, 'member', 'list'), /e1/);
  t.regex(await cp1.kubectl('get', '--raw=/api/v1/nodes/e1/proxy/healthz'), /ok/);
  t.like(await cluster(desk, 'apply --dry-run'), { code: 0, stdout: 'Nothing to change.\n' });
});

hostTest("kubeadm's cluster goes back to its old CAs while a control plane is off", async (t, lab) => {
  const { desk, endpoint, all, cp1, cp2, cp3 } = await upWithWorkstation(lab, { cp1: 11, cp2: 12, cp3: 13 });
  const flags = [
    `--kubernetes-version=v${KUBERNETES_VERSION}`,
    `--control-plane-endpoint=${endpoint}`,
    '--upload-certs',
  ];
  const printed = await cp1.kubeadm('init', ...flags);
  for (const host of [cp2, cp3]) await host.kubeadm(...controlPlaneArguments(printed));
  await importFrom(desk, cp1);
  const before = await Promise.all(all.map(sharedKeysOn));

  await killRotation(t, desk, 'ca', '[cp2] Replacing client certificates', 4_000);
  await cp1.powerOff();
  const stopped = { code: 'hosts-failed', problems: [{ subject: 'cp1' }] };
  const resumed = (await clusterJson(desk, 'rotate ca --yes')).json.error;
  t.like(resumed, stopped);
  t.regex(resumed.message, /stopped at the stage clients/);
  const aborted = (await clusterJson(desk, 'rotate ca --abort --yes')).json.error;
  t.like(aborted, stopped);
  t.regex(aborted.message, /back on the old keys, but both are still trusted/);

  await cp1.powerOn();
  await eventually(() => desk.sh('ssh ops@cp1 hostname'), { what: 'sshd' });
  await rotate(t, desk, 'ca --abort');
  t.deepEqual(await Promise.all(all.map(sharedKeysOn)), before);
  t.regex(await cp1.kubeadm('certs', 'renew', 'all'), /Done renewing/);
  t.like(await cluster(desk, 'rotate ca --abort --yes'), { code: 0 });
});
