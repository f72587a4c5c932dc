import type { EtcdHealth } from '../../lib/index.js';
import { type hostTest, KUBERNETES_VERSION, sharedLab, type TestHost } from '../hosts/index.js';
import { tkadmJson } from './hosts.js';

export const VERSION_FLAG = `--kubernetes-version=v${KUBERNETES_VERSION}`;

/** A `hostTest` whose tests keep the lab from one to the next, and so wait for it only once. Each finds it empty. */
export function inTurn(): typeof hostTest {
  const shared = sharedLab(async () => undefined);
  return (title, body) =>
    shared(title, async (t, _, lab) => {
      for (const host of lab.hosts) await host.destroy();
      await body(t, lab);
    });
}

export async function etcdHealth(host: TestHost): Promise<EtcdHealth> {
  return (await tkadmJson(host, 'etcd', 'member', 'list')).json;
}

/** etcdctl against this host's own member. */
export function etcdctl(host: TestHost, ...args: string[]): Promise<string> {
  const pki = '/etc/kubernetes/pki/etcd';
  const tls = [`--cacert=${pki}/ca.crt`, `--cert=${pki}/server.crt`, `--key=${pki}/server.key`];
  return host.run(['etcdctl', '--endpoints=https://localhost:2379', ...tls, ...args]);
}

/** The members' names as etcdctl has them, sorted. One without a vote is `learner`. */
export async function memberNames(host: TestHost): Promise<string[]> {
  const { members } = JSON.parse(await etcdctl(host, 'member', 'list', '-w', 'json'));
  return members
    .map((member: { name: string; isLearner?: true }) => (member.isLearner ? 'learner' : member.name))
    .sort();
}

/** Writes through the address in this host's admin.conf, and returns what it reads back. */
export async function writeAndRead(host: TestHost, value: string): Promise<string> {
  await host.apply({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'probe' }, data: { value } });
  return host.kubectl('get', 'configmap', 'probe', '-o=jsonpath={.data.value}');
}

/** Where a run's time went, for the test's log. */
export function slowPhases({ phases = [] }: { phases?: { path: string; milliseconds: number }[] }): string {
  const slow = phases.filter(({ milliseconds }) => milliseconds > 300);
  return slow.map(({ path, milliseconds }) => `${path} ${(milliseconds / 1000).toFixed(1)} s`).join(', ');
}
