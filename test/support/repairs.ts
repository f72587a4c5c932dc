import { eventually, scriptPod, type TestHost } from '../hosts/index.js';

export const KUBELET_DROP_INS = '/etc/systemd/system/kubelet.service.d';

/** Starts a pod on a node, and returns a function that gives the ID of its process, which a restart would change. */
export async function startWitness(
  controlPlane: TestHost,
  node: TestHost,
  nodeName = node.name,
): Promise<() => Promise<string>> {
  const pod = scriptPod(`witness-${node.name}`, node, 'exec sleep 86399');
  const onHostNetwork = { ...pod, spec: { ...Reflect.get(pod, 'spec'), hostNetwork: true, nodeName } };
  await eventually(() => controlPlane.apply(onHostNetwork).then(() => true), { what: 'pods to be accepted' });
  const processId = () => node.run(['pgrep', '-xf', 'sleep 86399']);
  await eventually(processId, { what: `a pod on ${node.name}` });
  return processId;
}

/** Waits until a node's kubelet renews its Lease, which it can do only with its config and a valid certificate. */
export async function expectHeartbeat(controlPlane: TestHost, { name }: { name: string }): Promise<void> {
  const since = Date.now();
  const renewed = () =>
    controlPlane.kubectl('get', 'lease', name, '-n=kube-node-lease', '-o=jsonpath={.spec.renewTime}');
  await eventually(async () => Date.parse(await renewed()) > since, { what: `a heartbeat from ${name}` });
}

/** The problems that `tkadm status` finds in one of its checks. */
export async function statusProblems(host: TestHost, check: string): Promise<{ message: string; hint: string }[]> {
  const { stdout } = await host.exec(['tkadm', 'status', '-o=json']);
  return JSON.parse(stdout).checks.find(({ name }) => name === check).problems;
}
