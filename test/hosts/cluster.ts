import { randomBytes } from 'node:crypto';
import { allFinished } from './command.js';
import { eventually } from './eventually.js';
import type { TestHost } from './host.js';
import { WORKLOAD_IMAGE } from './install/images.js';
import type { VirtualMachine } from './machine.js';

type Node = TestHost | VirtualMachine;

/** The arguments of the worker's join command in the output of `init` or `token create`, starting with "join". */
export function joinArguments(output: string): string[] {
  const commands = output.replace(/\\\n/g, ' ').match(/(?<=\b(?:tkadm|kubeadm) )join .*--token.*/g) ?? [];
  const command = commands.find((candidate) => !candidate.includes('--control-plane'));
  if (!command) throw new Error(`There is no join command in:\n${output}`);
  // An IPv6 endpoint may be quoted for the shell.
  return command.replaceAll("'", '').trim().split(/\s+/);
}

/** The arguments that join a control plane, from the output of `init --upload-certs`. */
export function controlPlaneArguments(printed: string): string[] {
  const key = /--certificate-key ([0-9a-f]{64})/.exec(printed)?.[1];
  if (!key) throw new Error(`There is no certificate key in:\n${printed}`);
  return [...joinArguments(printed), '--control-plane', '--certificate-key', key];
}

/** Gives each host the pod ranges of its Node, and waits until those Nodes are Ready. The cluster needs a pod subnet. */
export async function installPodNetwork(controlPlane: TestHost, hosts: readonly Node[]): Promise<void> {
  const install = async (host: Node): Promise<void> => {
    const cidrs = await eventually(
      () => controlPlane.kubectl('get', 'node', host.name, '-o=jsonpath={.spec.podCIDRs[*]}'),
      {
        what: `the Node ${host.name} to have pod ranges`,
      },
    );
    await host.installCni(cidrs.split(' '));
  };
  await allFinished(hosts.map(install));
  await controlPlane.kubectl(
    'wait',
    '--for=condition=Ready',
    '--timeout=2m',
    ...hosts.map(({ name }) => `node/${name}`),
  );
}

/** A Pod that runs a shell script on one host, whatever its taints. It has the label `app: <name>`. */
export function scriptPod(name: string, host: Node, script: string): object {
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { name, labels: { app: name } },
    spec: {
      nodeName: host.name,
      restartPolicy: 'Never',
      terminationGracePeriodSeconds: 0,
      tolerations: [{ operator: 'Exists' }],
      securityContext: { runAsNonRoot: true, runAsUser: 65534, seccompProfile: { type: 'RuntimeDefault' } },
      containers: [
        {
          name: 'main',
          image: WORKLOAD_IMAGE,
          command: ['sh', '-c', script],
          securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } },
        },
      ],
    },
  };
}

export interface ServiceCheck {
  /** The host of the pod that asks. */
  from: TestHost;
  /** The host of the pod behind the Service; the control plane by default. */
  to?: TestHost;
  dnsDomain?: string;
  /** Milliseconds. */
  timeout?: number;
}

/**
 * Has a pod fetch a page from a Service by its DNS name, which takes CoreDNS, kube-proxy and the pod network.
 * Returns the URL and the answer, `hello from <the name of to>`, and throws if none comes.
 */
export async function reachServiceByName(
  controlPlane: TestHost,
  { from, to = controlPlane, dnsDomain = 'cluster.local', timeout }: ServiceCheck,
): Promise<{ url: string; answer: string }> {
  const server = `hello-${randomBytes(3).toString('hex')}`;
  const client = `${server}-client`;
  const url = `http://${server}.default.svc.${dnsDomain}`;
  const objects = [
    {
      apiVersion: 'v1',
      kind: 'Service',
      metadata: { name: server },
      spec: { selector: { app: server }, ports: [{ port: 80, targetPort: 8080 }] },
    },
    scriptPod(server, to, `echo hello from ${to.name} >/dev/shm/index.html; exec httpd -f -p 8080 -h /dev/shm`),
    // This busybox's "wget -T" crashes.
    scriptPod(client, from, `until timeout 2 wget -qO- ${url}; do sleep 0.5; done`),
  ];
  // Pods are refused until the controller manager has made the namespace's service account.
  await eventually(() => controlPlane.apply(...objects).then(() => true), { what: 'pods to be accepted', timeout });
  const readAnswer = async (): Promise<string> => {
    const log = await controlPlane.kubectl('logs', '--tail=3', client);
    const answer = /^hello from .*/m.exec(log)?.[0];
    if (!answer) throw new Error(`its log ends: ${log}`);
    return answer;
  };
  const answer = await eventually(readAnswer, {
    what: `a pod on ${from.name} to reach ${url}`,
    timeout,
    interval: 1000,
  });
  await controlPlane.kubectl('delete', '--wait=false', `service/${server}`, `pod/${server}`, `pod/${client}`);
  return { url, answer };
}
