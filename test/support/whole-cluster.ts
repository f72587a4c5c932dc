// A cluster's file on a workstation, and the hosts that it lists.

import { setTimeout } from 'node:timers/promises';
import { dumpYaml } from '../../lib/base/yaml/dump.js';
import type { TestHost } from '../hosts/host.js';
import { WORKLOAD_IMAGE } from '../hosts/install/images.js';
import type { Lab } from '../hosts/lab.js';
import { startLoadBalancer } from '../hosts/load-balancer.js';
import { podNetworkConfig } from '../hosts/network.js';
import { startSsh } from '../hosts/ssh.js';
import { KUBERNETES_VERSION } from '../hosts/support.js';

export const FILE = '/root/infra/cluster.yaml';
export const FIVE = { cp1: 11, cp2: 12, cp3: 13, w1: 21, w2: 22 };

const API_VERSIONS = {
  Inventory: 'tkadm/v1alpha1',
  TkadmConfiguration: 'tkadm/v1alpha1',
  KubeletConfiguration: 'kubelet.config.k8s.io/v1beta1',
};

/** Boots hosts with sshd and sudo, and a workstation that can log in to them and is their load balancer. */
export async function upWithWorkstation(lab: Lab, numbers: Record<string, number>, options = {}) {
  const [hosts, { desk }] = await Promise.all([lab.up(numbers, options), lab.up({ desk: 2 }, { images: false })]);
  const all = Object.values(hosts);
  await startSsh(all, { clients: [desk] });
  await Promise.all(all.map(trustTestPrograms));
  const endpoint = await startLoadBalancer(desk, all.filter(isControlPlane));
  return { ...hosts, all, desk, endpoint };
}

/** A test host has its kubelet in /opt/bin, and sudo's secure_path has only the usual folders. */
export function trustTestPrograms(host: TestHost): Promise<void> {
  const path = '/usr/local/sbin:/usr/local/bin:/opt/bin:/usr/sbin:/usr/bin:/sbin:/bin';
  return host.writeFile('/etc/sudoers.d/path', `Defaults secure_path="${path}"\n`, 0o440);
}

const isControlPlane = ({ name }: TestHost) => name.startsWith('cp');

export function entryOf(host: TestHost, more = {}) {
  return { name: host.name, role: isControlPlane(host) ? 'control-plane' : 'worker', ssh: `ops@${host.ipv4}`, ...more };
}

/** The documents of a cluster of these hosts with a pod network, by kind. */
export function documentsFor(hosts: readonly TestHost[], controlPlaneEndpoint?: string, version = KUBERNETES_VERSION) {
  return {
    ClusterConfiguration: {
      kubernetesVersion: `v${version}`,
      controlPlaneEndpoint,
      networking: { podSubnet: '10.244.0.0/16' },
    },
    Inventory: { hosts: hosts.map((host) => entryOf(host)), manifests: ['cni/'] },
  };
}

export async function writeClusterFile(desk: TestHost, documents: Record<string, object>): Promise<void> {
  const texts = Object.entries(documents).map(([kind, fields]) =>
    dumpYaml({ apiVersion: API_VERSIONS[kind] ?? 'kubeadm.k8s.io/v1beta4', kind, ...fields }),
  );
  await desk.writeFile(FILE, texts.join('---\n'));
  await desk.writeFile('/root/infra/cni/network.yaml', dumpYaml(podNetwork()));
}

/** A small network as real ones are installed: an agent on each node, which writes the CNI's config and routes to the others. */
export function podNetwork() {
  const script = `own=\${HOST_IP##*.}
for other in 11 12 13 14 21 22 23; do [ $other = $own ] || ip route replace 10.244.$other.0/24 via 10.213.0.$other; done
echo '${podNetworkConfig(['10.244.OWN.0/24'])}' | sed s/OWN/$own/ >/net.d/10-test.conflist
exec sleep 1000000`;
  const labels = { app: 'network' };
  const container = {
    name: 'agent',
    image: WORKLOAD_IMAGE,
    command: ['sh', '-ec', script],
    env: [{ name: 'HOST_IP', valueFrom: { fieldRef: { fieldPath: 'status.hostIP' } } }],
    securityContext: { runAsUser: 0, capabilities: { add: ['NET_ADMIN'] } },
    volumeMounts: [{ name: 'config', mountPath: '/net.d' }],
  };
  const spec = {
    hostNetwork: true,
    terminationGracePeriodSeconds: 0,
    tolerations: [{ operator: 'Exists' }],
    containers: [container],
    volumes: [{ name: 'config', hostPath: { path: '/etc/cni/net.d', type: 'DirectoryOrCreate' } }],
  };
  return {
    apiVersion: 'apps/v1',
    kind: 'DaemonSet',
    metadata: { name: 'network', namespace: 'kube-system' },
    spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec } },
  };
}

/** In kube-vip's place: once its own node's API server answers, it gives that control plane the address. */
export function virtualIp(address: string) {
  const script = `until nc $KUBERNETES_SERVICE_HOST $KUBERNETES_SERVICE_PORT -e true; do sleep 1; done
ip address add ${address}/32 dev eth0 || true
exec sleep 1000000`;
  const daemonSet = podNetwork();
  const { metadata, spec } = daemonSet.spec.template;
  daemonSet.metadata.name = metadata.labels.app = 'virtual-ip';
  spec.nodeSelector = { 'node-role.kubernetes.io/control-plane': '' };
  spec.volumes = undefined;
  Object.assign(spec.containers[0], {
    command: ['sh', '-ec', script],
    env: [
      { name: 'KUBERNETES_SERVICE_HOST', valueFrom: { fieldRef: { fieldPath: 'status.hostIP' } } },
      { name: 'KUBERNETES_SERVICE_PORT', value: '6443' },
    ],
    volumeMounts: undefined,
  });
  return daemonSet;
}

/** Runs a command of `tkadm cluster` on the file, whether or not it succeeds. */
export function cluster(desk: TestHost, args: string, options = {}) {
  return desk.exec(['tkadm', 'cluster', ...args.split(' '), `--config=${FILE}`], { timeout: 900_000, ...options });
}

export async function clusterJson(desk: TestHost, args: string) {
  const outcome = await cluster(desk, `${args} -o=json`);
  return { ...outcome, json: JSON.parse(outcome.stdout) };
}

/** Each host's actions, as one text. */
export function actionsIn({ hosts, error }): Record<string, string> {
  return error ?? Object.fromEntries(hosts.map(({ name, actions }) => [name, actions.join(' ')]));
}

/** A line for each Node: its name, its kubelet's version, whether it is Ready, and whether it is cordoned. */
export async function nodeLines(controlPlane: TestHost): Promise<string[]> {
  const { items } = JSON.parse(await controlPlane.kubectl('get', 'nodes', '-o=json'));
  return items.map(({ metadata, spec, status }) =>
    [
      metadata.name,
      status.nodeInfo.kubeletVersion,
      status.conditions.find(({ type }) => type === 'Ready').status,
      spec.unschedulable && 'cordoned',
    ]
      .filter(Boolean)
      .join(' '),
  );
}

/** A Deployment on the workers, and a budget that keeps one of its pods. */
export function webWithBudget({ name = 'web', replicas = 2, nodeName = undefined } = {}) {
  const labels = { app: name };
  const container = {
    name,
    image: WORKLOAD_IMAGE,
    command: ['httpd', '-f', '-p', '8080'],
    readinessProbe: { tcpSocket: { port: 8080 }, periodSeconds: 1, failureThreshold: 10 },
  };
  const template = {
    metadata: { labels },
    spec: { nodeName, terminationGracePeriodSeconds: 1, containers: [container] },
  };
  const selector = { matchLabels: labels };
  return [
    { apiVersion: 'apps/v1', kind: 'Deployment', metadata: { name }, spec: { replicas, selector, template } },
    { apiVersion: 'policy/v1', kind: 'PodDisruptionBudget', metadata: { name }, spec: { minAvailable: 1, selector } },
  ];
}

/** Counts the ready pods of `web` twice a second. What it returns ends that, and gives the least count. */
export async function watchReadyPods(desk: TestHost, controlPlane: TestHost) {
  await desk.writeFile('/root/watch.conf', await controlPlane.readFile('/etc/kubernetes/admin.conf'));
  const counts: number[] = [];
  let isOver = false;
  const isReady = ({ metadata, status }) =>
    !metadata.deletionTimestamp && status.conditions?.some(({ type, status }) => type === 'Ready' && status === 'True');
  const watching = (async () => {
    for (; !isOver; await setTimeout(500)) {
      const { code, stdout } = await desk.exec([
        'kubectl',
        '--kubeconfig=/root/watch.conf',
        '--request-timeout=5s',
        'get',
        '--raw=/api/v1/namespaces/default/pods?labelSelector=app=web',
      ]);
      if (code === 0) counts.push(JSON.parse(stdout).items.filter(isReady).length);
    }
  })();
  return async () => {
    isOver = true;
    await watching;
    return { least: Math.min(...counts), samples: counts.length };
  };
}
