import { controlPlaneArguments, eventually, startLoadBalancer, type TestHost } from '../hosts/index.js';
import { etcdHealth, inTurn, memberNames, slowPhases, VERSION_FLAG } from '../support/control-planes.js';
import { nodeNames, tkadmJson } from '../support/hosts.js';

const hostTest = inTurn();

hostTest('three hosts join at the same moment, one with kubeadm, and all leave at once', async (t, lab) => {
  const hosts = await lab.up({ cp1: 11, cp2: 12, cp3: 13, cp4: 14 });
  const { cp1, cp2, cp3, cp4 } = hosts;
  const endpoint = await startLoadBalancer(cp1, Object.values(hosts), { port: 8443 });
  const join = controlPlaneArguments(
    await cp1.tkadm('init', VERSION_FLAG, '--control-plane-endpoint', endpoint, '--upload-certs'),
  );
  // kubeadm, unlike tkadm, cannot find etcd without its mirror pod.
  await eventually(() => cp1.kubectl('get', 'pod', 'etcd-cp1', '-n=kube-system'), {
    what: "etcd's pod",
    timeout: 90_000,
  });
  const results = await Promise.all(
    [cp2, cp3, cp4].map((host) => host.exec([host === cp3 ? 'kubeadm' : 'tkadm', ...join])),
  );
  for (const { code, stdout, stderr } of results) t.is(code, 0, stdout + stderr);
  t.log(`joined in ${results.map(({ seconds }) => seconds.toFixed(1)).join(', ')} s`);
  t.deepEqual(await memberNames(cp1), ['cp1', 'cp2', 'cp3', 'cp4']);
  t.deepEqual(await nodeNames(cp4), ['cp1', 'cp2', 'cp3', 'cp4']);

  const files = (host: TestHost) =>
    host.sh("cd /etc/kubernetes; find . -path ./tkadm -prune -o -type f -printf '%p %m\\n' | sort");
  t.is(await files(cp2), await files(cp3));

  await Promise.all([cp2, cp3, cp4].map((host) => host.tkadm('reset', '--force')));
  t.deepEqual(await memberNames(cp1), ['cp1']);
});

hostTest("tkadm joins kubeadm's cluster, whose kubelets use the shared address", async (t, lab) => {
  const { cp1, cp2 } = await lab.up({ cp1: 11, cp2: 12 });
  const endpoint = await startLoadBalancer(cp1, [cp1, cp2], { port: 8443 });
  const flags = [`--control-plane-endpoint=${endpoint}`, '--feature-gates=ControlPlaneKubeletLocalMode=false'];
  const printed = await cp1.kubeadm('init', VERSION_FLAG, '--upload-certs', ...flags);
  const { json } = await tkadmJson(cp2, ...controlPlaneArguments(printed));
  const etcdPhases = json.phases?.filter(({ path }) => /etcd-join|\/etcd$/.test(path));
  t.like(etcdPhases ?? json, [{ status: 'skipped' }, { path: 'control-plane-join/etcd', status: 'done' }]);
  t.log(slowPhases(json));
  t.deepEqual(await memberNames(cp1), ['cp1', 'cp2']);
  t.true((await cp2.readFile('/etc/kubernetes/kubelet.conf')).includes(`server: https://${endpoint}`));
  t.like(await etcdHealth(cp1), { hasQuorum: true, members: { length: 2 } });
});
