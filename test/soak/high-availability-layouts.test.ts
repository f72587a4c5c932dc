import {
  controlPlaneArguments,
  eventually,
  installPodNetwork,
  joinArguments,
  reachServiceByName,
  scriptPod,
  startLoadBalancer,
} from '../hosts/index.js';
import { etcdHealth, inTurn, memberNames, VERSION_FLAG, writeAndRead } from '../support/control-planes.js';
import { startExternalEtcd } from '../support/external-etcd.js';
import { copyFiles, nodeFiles, nodeNames, tkadmJson, writeConfig } from '../support/hosts.js';

const hostTest = inTurn();

const PKI = '/etc/kubernetes/pki';

hostTest('an IPv6-only cluster has two control planes', async (t, lab) => {
  const { cp1, cp2 } = await lab.up({ cp1: 11, cp2: 12 }, { families: ['ipv6'] });
  const endpoint = await startLoadBalancer(cp1, [cp1, cp2], { port: 8443, family: 'ipv6' });
  const ranges = ['--service-cidr=fd00:96::/112', '--pod-network-cidr=fd00:244::/56'];
  const printed = await cp1.tkadm('init', '--control-plane-endpoint', endpoint, '--upload-certs', ...ranges);
  await cp2.tkadm(...controlPlaneArguments(printed));
  const { members } = await etcdHealth(cp2);
  t.like(
    members,
    [cp1, cp2].map(({ ipv6 }) => ({ peerUrls: [`https://[${ipv6}]:2380`], isHealthy: true, isLearner: false })),
  );
  await installPodNetwork(cp1, [cp1, cp2]);
  t.like(await reachServiceByName(cp1, { from: cp2 }), { answer: 'hello from cp1' });
  await cp2.tkadm('reset', '--force');
  t.deepEqual(await memberNames(cp1), ['cp1']);
});

hostTest('a dual-stack cluster comes up, and without an endpoint takes no second control plane', async (t, lab) => {
  const { cp1, w1 } = await lab.up({ cp1: 11, w1: 21 });
  const ranges = ['--service-cidr=10.96.0.0/16,fd00:96::/112', '--pod-network-cidr=10.244.0.0/16,fd00:244::/56'];
  const join = joinArguments(await cp1.tkadm('init', ...ranges));
  const before = await nodeFiles(w1);
  t.is((await tkadmJson(w1, ...join, '--control-plane')).json.error?.code, 'no-control-plane-endpoint');
  t.is(await nodeFiles(w1), before);

  await w1.tkadm(...join);
  await installPodNetwork(cp1, [cp1, w1]);
  t.like(await reachServiceByName(cp1, { from: w1 }), { answer: 'hello from cp1' });
  const spec = { ipFamilyPolicy: 'RequireDualStack', ports: [{ port: 80 }] };
  await cp1.apply(
    { apiVersion: 'v1', kind: 'Service', metadata: { name: 'both' }, spec },
    scriptPod('both', w1, 'sleep 99'),
  );
  t.regex(await cp1.kubectl('get', 'service', 'both', '-o=jsonpath={.spec.clusterIPs[*]}'), /^10\.96\.\S+ fd00:96::/);
  const addresses = () => cp1.kubectl('get', 'pod', 'both', '-o=jsonpath={.status.podIPs[*].ip}');
  t.regex(await eventually(addresses, { what: "the pod's addresses" }), /^10\.244\.\S+ fd00:244:/);
});

hostTest('two control planes share an external etcd, behind a DNS name', async (t, lab) => {
  const { db, cp1, cp2 } = await lab.up({ db: 31, cp1: 11, cp2: 12 });
  const external = await startExternalEtcd(db, cp1);
  await startLoadBalancer(db, [cp1, cp2]);
  for (const host of [cp1, cp2]) await host.sh(`echo '${db.ipv4} api.example.test' >>/etc/hosts`);
  const config = await writeConfig(cp1, {
    ClusterConfiguration: {
      controlPlaneEndpoint: 'api.example.test',
      etcd: { external },
    },
  });
  const printed = await cp1.tkadm('init', '--config', config, '--ignore-preflight-errors=ExternalEtcdVersion');
  // Without --config, it must learn from the cluster that etcd is external.
  const key = (await cp1.tkadm('init', 'phase', 'upload-certs', '--upload-certs')).trim().split('\n').at(-1) ?? '';
  const join = [...joinArguments(printed), '--control-plane', '--certificate-key', key];
  // A host that cannot reach etcd is stopped before it writes, with credentials that only the Secret has.
  const before = await nodeFiles(cp2);
  const block = `OUTPUT -p tcp -d ${db.ipv4} --dport 2379 -j DROP`;
  await cp2.sh(`iptables -A ${block}`);
  t.like((await tkadmJson(cp2, ...join)).json.error, { code: 'etcd-unreachable', phase: 'check-etcd' });
  t.is(await nodeFiles(cp2), before);
  await cp2.sh(`iptables -D ${block}`);
  await cp2.tkadm(...join);
  t.false(await cp2.exists('/etc/kubernetes/manifests/etcd.yaml'));
  t.like(await etcdHealth(cp2), { hasQuorum: true, members: [{ clientUrls: external.endpoints }] });

  await cp1.tkadm('reset', '--force');
  t.is(await eventually(() => writeAndRead(cp2, 'external'), { what: 'a write' }), 'external');
});

hostTest('a cluster with an external CA comes up, and takes a control plane', async (t, lab) => {
  const { cp1, cp2 } = await lab.up({ cp1: 11, cp2: 12 });
  const config = ['--config', await writeConfig(cp1, { ClusterConfiguration: { controlPlaneEndpoint: cp1.ipv4 } })];
  await writeConfig(cp2, { ClusterConfiguration: { controlPlaneEndpoint: cp1.ipv4 } });
  const keys = ['ca', 'front-proxy-ca', 'etcd/ca'].map((name) => `${PKI}/${name}.key`);
  // The CAs sign each node's files, and then their keys leave the hosts.
  for (const host of [cp1, cp2]) {
    if (host === cp2)
      await copyFiles(cp1, cp2, [...keys, ...keys.map((key) => key.replace(/key$/, 'crt')), `${PKI}/sa.key`]);
    for (const phase of ['certs', 'kubeconfig']) await host.tkadm('init', 'phase', phase, 'all', ...config);
  }
  for (const host of [cp1, cp2]) await host.run(['rm', ...keys]);

  const printed = await cp1.tkadm('init', ...config, '--upload-certs');
  t.is(await writeAndRead(cp1, 'no key'), 'no key');
  await cp2.tkadm(
    ...controlPlaneArguments(printed),
    '--ignore-preflight-errors=FileAvailable--etc-kubernetes-kubelet.conf',
  );
  t.deepEqual(
    [await nodeNames(cp1), await memberNames(cp2)],
    [
      ['cp1', 'cp2'],
      ['cp1', 'cp2'],
    ],
  );
  for (const host of [cp1, cp2]) t.is(await host.sh(`find ${PKI} -name '*ca.key'`), '');
});

hostTest('a virtual address from a static pod serves, with certificates copied by hand', async (t, lab) => {
  const { cp1, cp2 } = await lab.up({ cp1: 11, cp2: 12 });
  const vip = '10.213.0.100';
  const path = '/etc/kubernetes/manifests/kube-vip.yaml';
  const manifest = JSON.stringify(scriptPod('kube-vip', cp1, 'sleep 999'));
  await cp1.writeFile(path, manifest);
  const init = ['init', VERSION_FLAG, `--control-plane-endpoint=${vip}`];
  const printed = await cp1.tkadm(...init);
  // kube-vip takes the address only once admin.conf has its rights.
  await cp1.sh(
    `device=$(ip -o route get ${cp2.ipv4} | cut -d' ' -f3); ip address add ${vip}/32 dev $device scope global`,
  );
  t.is(await writeAndRead(cp1, 'by the VIP'), 'by the VIP');
  t.deepEqual((await tkadmJson(cp1, ...init)).json.changes, []);
  t.is(await cp1.readFile(path), manifest);

  const pairs = ['ca', 'front-proxy-ca', 'etcd/ca'].flatMap((name) => [`${name}.crt`, `${name}.key`]);
  await copyFiles(
    cp1,
    cp2,
    [...pairs, 'sa.key', 'sa.pub'].map((file) => `${PKI}/${file}`),
  );
  await cp2.tkadm(...joinArguments(printed), '--control-plane');
  t.like(
    (await etcdHealth(cp2)).members,
    [cp1, cp2].map(({ ipv4 }) => ({ peerUrls: [`https://${ipv4}:2380`], isLearner: false })),
  );
});
