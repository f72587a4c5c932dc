// One control plane of processes for all the tests of a file, with hardening and node passwords.

import { X509Certificate } from 'node:crypto';
import { cp, mkdtemp, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join as joinPath } from 'node:path';
import test, { type ExecutionContext } from 'ava';
import { type Config, createToken, parseConfig, type RunOptions, run, runApprover, type TkadmEvent } from 'tkadm';
import { controlPlane, init, join, startControlPlane } from 'tkadm/phases';
import { eventually, runCommand, tryCommand } from '../hosts/index.js';
import { linkPrograms } from './programs.js';
import { SELF_CONTAINED, scratchFolder } from './scratch.js';

export const PROTECTIONS = {
  hardening: { profile: 'standard' as const, podSecurity: { exemptNamespaces: ['kube-public'] } },
  nodePasswords: true,
};
const folder = await mkdtemp(joinPath(tmpdir(), 'tkadm-test-'));
export const stopApprovers = new AbortController();
export const events: TkadmEvent[] = [];
let started: ReturnType<typeof start> | undefined;

/** A control plane with every protection, and three approvers that have only their own rights. */
async function start() {
  const binDirectory = await linkPrograms(folder);
  const config: Config = { tkadm: PROTECTIONS };
  const plane = await startControlPlane({ binDirectory, config, onEvent: (event) => events.push(event) });
  const argv = (args: string) => [
    `${binDirectory}/kubectl`,
    `--kubeconfig=${plane.kubeconfig}`,
    `--cache-dir=${folder}`,
    ...args.split(' '),
  ];
  const kubectl = (args: string, input?: object) => runCommand(argv(args), { input: JSON.stringify(input) });
  const may = async (args: string) => (await tryCommand(argv(`auth can-i ${args}`))).stdout.trim() === 'yes';
  const token = await eventually(() =>
    kubectl('get secret approver -n=tkadm-node-passwords -o=jsonpath={.data.token}'),
  );
  const admin = await readFile(plane.kubeconfig, 'utf8');
  const kubeconfig = admin.replace(/client-certificate-data: .*\n\s*client-key-data: .*/, `token: ${atob(token)}`);
  if (kubeconfig === admin) throw new Error('admin.conf is not as expected');
  const approvers = [1, 2, 3].map(() => runApprover({ kubeconfig, signal: stopApprovers.signal }));
  const [, , apiServerEndpoint = '', , joinToken = '', , pin = ''] =
    (await createToken({ kubeconfig: plane.kubeconfig })).joinCommand?.split(' ') ?? [];
  const discovery = { bootstrapToken: { apiServerEndpoint, token: joinToken, caCertHashes: [pin] } };
  const initPhase = (only: string, options: RunOptions = {}) =>
    run(init, { root: plane.stateDirectory, kubeconfig: plane.kubeconfig, config: SELF_CONTAINED, only, ...options });
  return { ...plane, approverKubeconfig: kubeconfig, kubectl, may, approvers, discovery, initPhase };
}

export function shared() {
  started ??= start();
  return started;
}

test.after.always(async () => {
  stopApprovers.abort();
  const plane = await started;
  await Promise.all(plane?.approvers ?? []).finally(() => plane?.stop());
  await rm(folder, { recursive: true });
});

/** Runs the phase of join that claims a name, and returns the subject of the certificate, or the error's code. */
export async function claim(root: string, name: string, token?: string): Promise<string> {
  const { bootstrapToken } = (await shared()).discovery;
  const discovery = { bootstrapToken: { ...bootstrapToken, token: token ?? bootstrapToken.token } };
  const config = { join: { discovery, nodeRegistration: { name } } };
  const failure = await run(join, { root, config, only: 'kubelet-start' }).then(
    () => undefined,
    (error) => error.code,
  );
  if (failure) return failure;
  const written = await readFile(joinPath(root, 'etc/kubernetes/bootstrap-kubelet.conf'), 'utf8');
  return new X509Certificate(atob(/client-certificate-data: (\S+)/.exec(written)?.[1] ?? '')).subject;
}

export const node = (name: string) => ({ apiVersion: 'v1', kind: 'Node', metadata: { name } });
export const hosts = (t: ExecutionContext, count: number) =>
  Promise.all(Array.from({ length: count }, () => scratchFolder(t)));

/** The files of a control plane of this cluster, under a root. */
export async function controlPlaneRoot(t: ExecutionContext, name: string): Promise<string> {
  const { kubectl, stateDirectory } = await shared();
  const root = await scratchFolder(t);
  const inRoot = (path: string) => joinPath(root, 'etc/kubernetes', path);
  await cp(joinPath(stateDirectory, 'etc/kubernetes/pki/hardening'), inRoot('pki/hardening'), { recursive: true });
  const stored = await kubectl('get cm kubeadm-config -n=kube-system -o=jsonpath={.data.ClusterConfiguration}');
  const tkadm = { hardening: { podSecurity: { exemptNamespaces: ['kube-public'] } } };
  await run([controlPlane], { root, config: { ...parseConfig(stored), tkadm, init: SELF_CONTAINED.init } });
  await claim(root, name);
  await cp(inRoot('bootstrap-kubelet.conf'), inRoot('kubelet.conf'));
  await kubectl('create -f -', node(name));
  return root;
}
