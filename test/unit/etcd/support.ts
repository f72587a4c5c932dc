import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { connect as connectHttp2, createSecureServer, type IncomingHttpHeaders } from 'node:http2';
import { type AddressInfo, createServer } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { fromBinary, toBinary } from '@bufbuild/protobuf';
import type { ExecutionContext } from 'ava';
import { withSession } from '../../../lib/engine/session.js';
import type { EtcdMember, EtcdPort, Host } from '../../../lib/index.js';
import { createHost, run } from '../../../lib/index.js';
import { ownAccess, readTls } from '../../../lib/ports/etcd/access.js';
import { AlarmAction, AlarmType, type StatusResponse, StatusResponseSchema } from '../../../lib/ports/etcd/api_pb.js';
import { callEtcd } from '../../../lib/ports/etcd/rpc.js';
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
export async function loopbackEtcd(
  t: ExecutionContext,
  flagsOrMaker: readonly string[] | ((root: string) => Promise<string[]>) = [],
) {
  t.timeout(90_000);
  const root = await scratchFolder(t);
  await run([certs], { root, config: SELF_CONTAINED });
  const extraFlags = typeof flagsOrMaker === 'function' ? await flagsOrMaker(root) : flagsOrMaker;
  const pki = `${root}/etc/kubernetes/pki/etcd`;
  const tls = [
    `cert-file=${pki}/peer.crt`,
    `key-file=${pki}/peer.key`,
    `trusted-ca-file=${pki}/ca.crt`,
    'client-cert-auth',
  ];
  /** Where a connection to a port leads. Any other is refused, so that a guess at port 2379 finds no etcd of this machine. */
  const routes = new Map<number, number>();
  const connect: Host['connect'] = async (address, signal) => {
    const port = 'port' in address && routes.get(address.port);
    if (port) return createHost().connect({ host: '127.0.0.1', port }, signal);
    throw Object.assign(new Error('connect ECONNREFUSED'), { code: 'ECONNREFUSED' });
  };
  const host = createHost({ ...createHost(), connect });
  const use = <T>(work: (etcd: EtcdPort) => Promise<T>) =>
    withSession({ root, host }, ({ etcd }) => work(etcd.using({ timeout: 30_000 })));

  async function start(name: string, peerUrl: string, among: readonly EtcdMember[] = []) {
    const clientUrl = await freeUrl();
    const port = Number(new URL(clientUrl).port);
    routes.set(port, port);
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
    return { flags, clientUrl, peerUrl, port, kill };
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
  const raise = (alarm: keyof typeof AlarmType, name: string) =>
    withSession({ root, host }, async ({ host: node, etcd, gate: { signal } }) => {
      const id = BigInt(`0x${(await etcd.members()).find((member) => member.name === name)?.id}`);
      const target = { endpoint: first.clientUrl, tls: await readTls(node, await ownAccess(node, undefined)), signal };
      const fields = { action: AlarmAction.ACTIVATE, memberId: id, alarm: AlarmType[alarm] };
      await callEtcd(node, target, { method: 'alarm', fields, read: () => {} });
    });
  return { root, host, routes, use, first, learner, voter, etcdctl, raise };
}

export type LoopbackEtcd = Awaited<ReturnType<typeof loopbackEtcd>>;
/** A gRPC status, its words, and the message without its prefix. */
export type Answer = { status: number; detail: string; body: Buffer };

/** Stands between `etcd.host` and one member. `answer` gets the method's name and may pass the call on, or throw to hang up. */
export async function intercept(
  t: ExecutionContext,
  { root, routes }: LoopbackEtcd,
  member: { port: number },
  answer: (method: string, passOn: () => Promise<Answer>) => Answer | Promise<Answer>,
): Promise<void> {
  const read = (name: string) => readFile(`${root}/etc/kubernetes/pki/etcd/${name}`);
  const tls = { ca: await read('ca.crt'), cert: await read('peer.crt'), key: await read('peer.key') };
  const server = createSecureServer(tls).on('stream', async (stream, headers) => {
    stream.on('error', () => {});
    const passOn = async (): Promise<Answer> => {
      const session = connectHttp2(`https://127.0.0.1:${member.port}`, tls).on('error', () => {});
      const onward = session.request(headers);
      const received: IncomingHttpHeaders = {};
      for (const event of ['response', 'trailers']) onward.on(event, (more) => Object.assign(received, more));
      const body = (await buffer(stream.pipe(onward)).finally(() => session.destroy())).subarray(5);
      return { status: Number(received['grpc-status']), detail: `${received['grpc-message'] ?? ''}`, body };
    };
    try {
      const { status, detail, body } = await answer(`${headers[':path']}`.replace(/.*\//, ''), passOn);
      const prefix = Buffer.alloc(5);
      prefix.writeUInt32BE(body.length, 1);
      stream.respond({}, { waitForTrailers: true });
      stream.on('wantTrailers', () => stream.sendTrailers({ 'grpc-status': status, 'grpc-message': detail }));
      stream.end(Buffer.concat([prefix, body]));
    } catch {
      stream.session?.destroy();
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.teardown(() => void server.close());
  routes.set(member.port, (server.address() as AddressInfo).port);
}

export const refusing = (detail: string): Answer => ({ status: 2, detail, body: Buffer.of() });

/** A member's status with some of its fields replaced. */
export function amended(answer: Answer, fields: Partial<StatusResponse>): Answer {
  const status = { ...fromBinary(StatusResponseSchema, answer.body), ...fields };
  return { ...answer, body: Buffer.from(toBinary(StatusResponseSchema, status)) };
}
