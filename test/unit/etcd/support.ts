import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdir, writeFile } from 'node:fs/promises';
import { type AddressInfo, createServer } from 'node:net';
import type { ExecutionContext } from 'ava';
import type { EtcdMember, EtcdPort } from '../../../lib/index.js';
import { run } from '../../../lib/index.js';
import { withSession } from '../../../lib/workflow/session.js';
import { certs } from '../../../phases/index.js';
import { programPath, runCommand } from '../../hosts/index.js';
import { SELF_CONTAINED, scratchFolder } from '../../support/scratch.js';

export async function freeUrl(): Promise<string> {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return `https://127.0.0.1:${port}`;
}

/** A real etcd on loopback with one member, `a`, and the files of that member's node under `root`. */
export async function loopbackEtcd(t: ExecutionContext, extraFlags: string[] = []) {
  t.timeout(90_000);
  const root = await scratchFolder(t);
  await run([certs], { root, config: SELF_CONTAINED });
  const pki = `${root}/etc/kubernetes/pki/etcd`;
  const tls = [
    `cert-file=${pki}/peer.crt`,
    `key-file=${pki}/peer.key`,
    `trusted-ca-file=${pki}/ca.crt`,
    'client-cert-auth',
  ];
  const use = <T>(work: (etcd: EtcdPort) => Promise<T>) =>
    withSession({ root }, ({ etcd }) => work(etcd.using({ timeout: 30_000 })));

  async function start(name: string, peerUrl: string, among: readonly EtcdMember[] = []) {
    const clientUrl = await freeUrl();
    const others = among
      .filter(({ peerUrls }) => peerUrls[0] !== peerUrl)
      .map((other) => `${other.name}=${other.peerUrls[0]}`);
    const flags = [
      `name=${name}`,
      `data-dir=${root}/${name}`,
      `listen-client-urls=${clientUrl}`,
      `advertise-client-urls=${clientUrl}`,
      `listen-peer-urls=${peerUrl}`,
      `initial-advertise-peer-urls=${peerUrl}`,
      `initial-cluster=${[...others, `${name}=${peerUrl}`]}`,
      `initial-cluster-state=${among.length > 0 ? 'existing' : 'new'}`,
      ...tls.flatMap((flag) => [flag, `peer-${flag}`]),
      ...extraFlags,
    ].map((flag) => `--${flag}`);
    const child = spawn(await programPath('etcd'), flags, { stdio: 'ignore' });
    const exited = once(child, 'exit');
    const kill = async () => {
      child.kill('SIGKILL');
      await exited;
    };
    t.teardown(kill);
    return { flags, clientUrl, kill };
  }

  /** Adds a learner and starts it. */
  async function learner(name: string) {
    const peerUrl = await freeUrl();
    const members = await use((etcd) => etcd.addLearner(peerUrl));
    return {
      ...(await start(name, peerUrl, members)),
      member: members.find(({ isLearner }) => isLearner) as EtcdMember,
    };
  }

  async function voter(name: string) {
    const started = await learner(name);
    await use((etcd) => etcd.promote(started.member));
    return started;
  }

  const first = await start('a', await freeUrl());
  const command = ['etcd', ...first.flags.map((flag) => flag.replace(root, ''))];
  await mkdir(`${root}/etc/kubernetes/manifests`);
  await writeFile(
    `${root}/etc/kubernetes/manifests/etcd.yaml`,
    JSON.stringify({ spec: { containers: [{ command }] } }),
  );
  await use((etcd) => etcd.health(({ hasQuorum }) => hasQuorum));

  const credentials = [`--cacert=${pki}/ca.crt`, `--cert=${pki}/peer.crt`, `--key=${pki}/peer.key`];
  const etcdctl = async (...args: string[]) =>
    runCommand([await programPath('etcdctl'), `--endpoints=${first.clientUrl}`, ...credentials, ...args]);
  return { root, use, first, learner, voter, etcdctl };
}
