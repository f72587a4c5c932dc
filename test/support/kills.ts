import { setTimeout } from 'node:timers/promises';
import { findPhase } from '../../lib/engine/tree.js';
import { init, join } from '../../phases/index.js';
import type { TestHost } from '../hosts/index.js';

/** Where to kill a command: a little after it starts the phase with this path. */
export interface KillPoint {
  readonly after: string;
  readonly milliseconds: number;
}

const PHASES = {
  init: [
    'preflight',
    'certs/ca',
    'certs/etcd-peer',
    'kubeconfig/admin',
    'kubeconfig/scheduler',
    'etcd/local',
    'control-plane/scheduler',
    'kubelet-start',
    'wait-control-plane',
    'upload-config/kubeadm',
    'mark-control-plane',
    'bootstrap-token',
    'kubelet-finalize',
    'addon/coredns',
  ],
  worker: ['preflight', 'kubelet-start', 'kubelet-wait-bootstrap'],
  controlPlane: [
    'control-plane-prepare/download-certs',

    'control-plane-prepare/control-plane',
    'kubelet-start',
    'etcd-join',
    'kubelet-wait-bootstrap',
  ],
};
/** Phases that mostly wait are hit anywhere in their first seconds, and the others in their first moments. */
const spanOf = (phase: string): number =>
  /^(wait-control-plane|etcd-join)$/.test(phase) ? 2_500 : /wait/.test(phase) ? 500 : 25;

/** Points that go round all the phases of a command, each at a random moment. */
export function killPoints(command: keyof typeof PHASES, count: number, random: () => number): KillPoint[] {
  const phases = PHASES[command];
  const first = Math.floor(random() * phases.length);
  return Array.from({ length: count }, (_, index) => {
    const after = phases[(first + index) % phases.length] ?? '';
    return { after, milliseconds: Math.floor(random() * spanOf(after)) };
  });
}

/** Runs tkadm and kills it at the point. Returns false if it had already ended by then. */
export async function killAt(host: TestHost, args: readonly string[], point: KillPoint): Promise<boolean> {
  const running = host.spawn(['tkadm', ...args]);
  const [top] = point.after.split('/');
  await running.waitForOutput(
    `[${top}] ${findPhase((args[0] === 'init' ? init : join).phases, point.after).phase.summary}`,
  );
  await setTimeout(point.milliseconds);
  await running.kill('SIGKILL');
  return (await running.result).code !== 0;
}

/** The digest of every key that is there, and of the CAs' certificates, by path. */
export async function keysOn(host: TestHost): Promise<Record<string, string>> {
  const listing = await host.sh(
    `find /etc/kubernetes -name '[a-z]*.key' -exec sha256sum {} + -o -name '*ca.crt' -exec sha256sum {} +`,
  );
  return Object.fromEntries([...listing.matchAll(/^(\w+) +(\S+)$/gm)].map(([, digest, path]) => [path, digest]));
}

/** Kills a command, runs it again, and checks that it finished with every key and CA that was there. */
export async function expectResume(
  t,
  host: TestHost,
  args: readonly string[],
  point: KillPoint,
): Promise<{ printed: string; wasKilled: boolean }> {
  const wasKilled = await killAt(host, args, point);
  const before = await keysOn(host);
  const { code, stdout, stderr } = await host.exec(['tkadm', ...args]);
  const where = `${args[0]} on ${host.name}, killed ${point.milliseconds} ms into ${point.after}`;
  t.is(code, 0, `${where}:\n${stdout}${stderr}`);
  const after = await keysOn(host);
  t.deepEqual({ ...after, ...before }, after, where);
  t.is(await host.sh(`find /etc/kubernetes /var/lib/kubelet -name '*.tkadm-new' -o -name tkadm-unfinished`), '', where);
  return { printed: stdout, wasKilled };
}

/** Checks that the API is ready, and that init has left all that it promises, once. */
export async function expectWholeCluster(t, controlPlane: TestHost): Promise<void> {
  t.is(await controlPlane.kubectl('get', '--raw=/readyz'), 'ok');
  const objects = [
    'deployment/coredns',
    'daemonset/kube-proxy',
    'configmap/kubelet-config',
    'configmap/kubeadm-config',
  ];
  await controlPlane.kubectl('get', '--namespace=kube-system', ...objects);
  t.regex(
    await controlPlane.kubectl('get', 'nodes', '--selector=node-role.kubernetes.io/control-plane', '-o=name'),
    new RegExp(`/${controlPlane.name}$`, 'm'),
  );
  t.is(
    (await controlPlane.kubectl('get', 'secrets', '--namespace=kube-system', '-o=name')).match(/bootstrap-token/g)
      ?.length,
    1,
  );
  t.regex(await controlPlane.readFile('/etc/kubernetes/kubelet.conf'), /kubelet-client-current/);
}
