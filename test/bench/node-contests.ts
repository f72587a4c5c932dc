// The commands that run on a node, beside kubeadm's.

import { controlPlaneArguments, installPodNetwork, joinArguments } from '../hosts/cluster.js';
import { eventually } from '../hosts/eventually.js';
import type { TestHost } from '../hosts/host.js';
import { startLoadBalancer } from '../hosts/load-balancer.js';
import { KUBERNETES_VERSION, PREVIOUS_KUBERNETES_VERSION } from '../hosts/support.js';
import type { Contest } from './contest.js';

const initOf = (version: string): string[] => [
  'init',
  `--kubernetes-version=v${version}`,
  '--pod-network-cidr=10.244.0.0/16',
];
const INIT = initOf(KUBERNETES_VERSION);

/** A command that returned before it kept its promise would win unfairly. */
async function checkInit(host: TestHost): Promise<void> {
  await host.kubectl('get', '--raw=/readyz');
  await host.kubectl('get', '-n=kube-system', 'deployment/coredns', 'daemonset/kube-proxy');
}

/** A cluster that has settled. kubeadm makes it for both tools, so that they start from the same one. */
async function runningCluster(host: TestHost, version: string): Promise<string> {
  const printed = await host.kubeadm(...initOf(version));
  await installPodNetwork(host, [host]);
  await eventually(() => host.kubectl('rollout', 'status', '-n=kube-system', 'deployment/coredns'), {
    what: 'CoreDNS',
  });
  return printed;
}

export const NODE_CONTESTS: readonly Contest[] = [
  {
    name: 'init',
    title: '`init`',
    rival: 'kubeadm',
    targets: { package: 0.85, executable: 0.75 },
    runs: 7,
    async run(lab, race) {
      const { cp1 } = await lab.up({ cp1: 11 });
      await race.start(lab.hosts);
      await race.command('init', cp1, INIT);
      await checkInit(cp1);
    },
  },
  {
    name: 'worker',
    title: '`init`, then a worker',
    rival: 'kubeadm',
    targets: { package: 0.6, executable: 0.5 },
    runs: 5,
    async run(lab, race) {
      const { cp1, w1 } = await lab.up({ cp1: 11, w1: 21 });
      await race.start(lab.hosts);
      const printed = await race.command('init', cp1, INIT);
      await race.join(cp1, [{ host: w1, args: joinArguments(printed) }]);
    },
  },
  {
    name: 'five-nodes',
    title: 'Three control planes and two workers',
    rival: 'kubeadm',
    targets: { package: 0.7, executable: 0.6 },
    runs: 3,
    async run(lab, race) {
      const { cp1, cp2, cp3, w1, w2, lb } = await lab.up({ cp1: 11, cp2: 12, cp3: 13, w1: 21, w2: 22, lb: 30 });
      const endpoint = await startLoadBalancer(lb, [cp1, cp2, cp3]);
      await race.start(lab.hosts);
      const flags = [`--control-plane-endpoint=${endpoint}`, '--upload-certs'];
      const printed = await race.command('init', cp1, [...INIT, ...flags]);
      await race.join(cp1, [
        ...[cp2, cp3].map((host) => ({ host, args: controlPlaneArguments(printed) })),
        ...[w1, w2].map((host) => ({ host, args: joinArguments(printed) })),
      ]);
    },
  },
  {
    name: 'upgrade',
    title: '`upgrade apply`, one control plane',
    rival: 'kubeadm',
    targets: { package: 0.6 },
    runs: 1,
    async run(lab, race) {
      const { cp1 } = await lab.up({ cp1: 11 }, { version: PREVIOUS_KUBERNETES_VERSION });
      await runningCluster(cp1, PREVIOUS_KUBERNETES_VERSION);
      await cp1.use(KUBERNETES_VERSION);
      await race.start(lab.hosts);
      await race.command('upgrade apply', cp1, ['upgrade', 'apply', `v${KUBERNETES_VERSION}`, '--yes']);
      const { gitVersion } = JSON.parse(await cp1.kubectl('get', '--raw=/version'));
      if (gitVersion !== `v${KUBERNETES_VERSION}`)
        throw new Error(`${race.runner} left the API server at ${gitVersion}`);
    },
  },
  {
    name: 'ten-workers',
    title: 'Ten workers at once',
    rival: 'kubeadm',
    targets: { package: 1.2, executable: 1 },
    runs: 3,
    async run(lab, race) {
      const numbers = Array.from({ length: 10 }, (_, index) => [`w${index + 1}`, 21 + index] as const);
      const [{ cp1 }, workers] = [await lab.up({ cp1: 11 }), await lab.up(Object.fromEntries(numbers))];
      const args = joinArguments(await runningCluster(cp1, KUBERNETES_VERSION));
      await race.start(lab.hosts);
      await race.join(
        cp1,
        Object.values(workers).map((host) => ({ host, args })),
      );
    },
  },
];
