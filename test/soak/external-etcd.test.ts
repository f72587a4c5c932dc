import { addUpgradeImages, hostTest, installPodNetwork, PREVIOUS_KUBERNETES_VERSION } from '../hosts/index.js';
import { writeAndRead } from '../support/control-planes.js';
import { startExternalEtcd } from '../support/external-etcd.js';
import { tkadmJson, writeConfig } from '../support/hosts.js';
import { manifest, processIds, restartedSince, serverVersion, TARGET } from '../support/rollouts.js';

const OLD_ETCD = '--ignore-preflight-errors=ExternalEtcdVersion';

hostTest("kubeadm's cluster on an external etcd is changed, upgraded and renewed", async (t, lab) => {
  const { db, cp1 } = await lab.up({ db: 31, cp1: 11 }, { version: PREVIOUS_KUBERNETES_VERSION });
  await addUpgradeImages(cp1);
  await db.sh('systemctl stop kubelet');
  const external = await startExternalEtcd(db, cp1);
  const cluster = {
    kubernetesVersion: `v${PREVIOUS_KUBERNETES_VERSION}`,
    networking: { podSubnet: '10.244.0.0/16' },
    etcd: { external },
  };
  await cp1.kubeadm('init', '--config', await writeConfig(cp1, { ClusterConfiguration: cluster }), OLD_ETCD);
  await installPodNetwork(cp1, [cp1]);
  await writeAndRead(cp1, 'from before');
  const credentials = await cp1.readFile(external.certFile);
  const etcd = await processIds(db);

  const apiServer = { extraArgs: [{ name: 'event-ttl', value: '2h' }] };
  const changed = await writeConfig(cp1, { ClusterConfiguration: { ...cluster, apiServer } });
  const running = await processIds(cp1);
  await cp1.tkadm('apply', '--yes', '--config', changed);
  t.deepEqual(await restartedSince(cp1, running), ['kube-apiserver']);

  t.regex(await cp1.tkadm('upgrade', 'plan', TARGET), /kube-apiserver/);
  t.log(await cp1.tkadm('upgrade', 'apply', TARGET, '--yes'));
  t.is(await serverVersion(cp1), TARGET);
  t.regex(await manifest(cp1, 'kube-apiserver'), /--event-ttl=2h/);
  t.deepEqual((await tkadmJson(cp1, 'upgrade', 'apply', TARGET, '--yes')).json.changes, []);

  await cp1.tkadm('certs', 'renew', 'all', '--restart');
  t.is(await cp1.kubectl('get', 'configmap', 'probe', '-o=jsonpath={.data.value}'), 'from before');
  t.is(await cp1.readFile(external.certFile), credentials);
  t.false(await cp1.exists('/etc/kubernetes/manifests/etcd.yaml'));
  t.deepEqual([Object.keys(etcd), await restartedSince(db, etcd)], [['etcd'], []]);
});
