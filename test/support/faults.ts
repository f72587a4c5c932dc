import type { TestHost } from '../hosts/index.js';
import { tkadmJson, writeConfig } from './hosts.js';

/** Something that keeps a control plane from starting, and what tkadm must say of it. */
export interface Fault {
  /** Fields of the ClusterConfiguration, the InitConfiguration and the KubeletConfiguration. */
  cluster?: object;
  init?: object;
  kubelet?: object;
  /** Shell scripts that break the host and mend it. */
  stage?: string;
  mend?: string;
  code: string;
  message: RegExp;
  /** The field or check that is to blame. */
  subject?: string;
}

const flag = (name: string, value: string) => ({ extraArgs: [{ name, value }] });
const kubeletFlag = (name: string, value: string) => ({ nodeRegistration: { kubeletExtraArgs: [{ name, value }] } });
const listenOn = (port: number) =>
  `systemd-run --unit=squatter node -e 'net.createServer((s) => s.destroy()).listen(${port})'; sleep 1`;

export const FAULTS: Readonly<Record<string, Fault>> = {
  'a misspelt API server flag': {
    cluster: { apiServer: flag('audit-log-pth', '-') },
    code: 'component-failed',
    message: /^kube-apiserver cannot start: unknown flag: --audit-log-pth/,
    subject: 'apiServer.extraArgs[0]',
  },
  "a bad value for the controller manager's flag": {
    cluster: { controllerManager: flag('node-monitor-period', 'soon') },
    code: 'component-failed',
    message: /^kube-controller-manager cannot start: invalid argument "soon"/,
    subject: 'controllerManager.extraArgs[0]',
  },
  'a misspelt etcd flag, which also takes the API server down': {
    cluster: { etcd: { local: flag('quota-backend-byts', '1') } },
    code: 'component-failed',
    message: /^etcd cannot start: .*quota-backend-byts/,
    subject: 'etcd.local.extraArgs[0]',
  },
  'a misspelt kubelet flag': {
    init: kubeletFlag('max-pds', '1'),
    code: 'kubelet-failed',
    message: /^kubelet cannot start: .*unknown flag: --max-pds/,
    subject: 'nodeRegistration.kubeletExtraArgs[0]',
  },
  'a file that the API server lacks': {
    cluster: { apiServer: flag('audit-policy-file', '/etc/audit/policy.yaml') },
    code: 'component-failed',
    message: /^kube-apiserver cannot start: .*\/etc\/audit\/policy.yaml/,
    subject: 'apiServer.extraArgs[0]',
  },
  'a file that the scheduler lacks': {
    cluster: { scheduler: flag('config', '/etc/scheduler.yaml') },
    code: 'component-failed',
    message: /^kube-scheduler cannot start: .*\/etc\/scheduler.yaml/,
    subject: 'scheduler.extraArgs[0]',
  },
  'a file that etcd lacks': {
    cluster: { etcd: { local: flag('cert-file', '/etc/etcd.crt') } },
    code: 'component-failed',
    message: /^etcd cannot start: .*\/etc\/etcd.crt/,
    subject: 'etcd.local.extraArgs[0]',
  },
  'a file that the kubelet lacks': {
    kubelet: { authentication: { x509: { clientCAFile: '/etc/clients.crt' } } },
    code: 'kubelet-failed',
    message: /^kubelet cannot start: .*\/etc\/clients.crt/,
    subject: 'authentication',
  },
  'a missing hostPath': {
    cluster: {
      apiServer: {
        extraVolumes: [{ name: 'audit', hostPath: '/etc/audit', mountPath: '/audit', pathType: 'Directory' }],
      },
    },
    code: 'component-failed',
    message: /^kube-apiserver cannot start: its hostPath \/etc\/audit does not exist/,
    subject: 'apiServer.extraVolumes[0]',
  },
  'an image that preflight cannot pull': {
    cluster: { etcd: { local: { imageRepository: '127.0.0.1:5000' } } },
    code: 'preflight-failed',
    message: /./,
    subject: 'ImagePull',
  },
  'a cgroup driver mismatch': {
    kubelet: { cgroupDriver: 'cgroupfs' },
    code: 'component-failed',
    message: /different cgroup drivers/,
    subject: 'cgroupDriver',
  },
  'a dead runtime, with preflight skipped': {
    init: { skipPhases: ['preflight'] },
    stage: 'systemctl stop containerd',
    mend: 'systemctl start containerd',
    code: 'runtime-unreachable',
    message: /containerd.sock/,
  },
  'a port in use, which preflight sees': {
    stage: listenOn(6443),
    mend: 'systemctl stop squatter',
    code: 'preflight-failed',
    message: /./,
    subject: 'Port-6443',
  },
  'a port in use, which preflight does not know of': {
    stage: listenOn(2381),
    mend: 'systemctl stop squatter',
    code: 'component-failed',
    message: /^etcd cannot start: .*2381.*address already in use/,
  },
};

/** Checks that init names the fault. Returns how many seconds that took. */
export async function expectFault(t, host: TestHost, fault: Fault): Promise<number> {
  if (fault.stage) await host.sh(fault.stage);
  const config = await writeConfig(host, {
    ClusterConfiguration: fault.cluster ?? {},
    InitConfiguration: {
      timeouts: { controlPlaneComponentHealthCheck: '1m', kubeletHealthCheck: '1m' },
      ...fault.init,
    },
    KubeletConfiguration: fault.kubelet ?? {},
  });
  const { json, seconds, stdout } = await tkadmJson(host, 'init', '--config', config);
  t.is(json.error?.code, fault.code, stdout);
  t.regex(json.error.message, fault.message, stdout);
  t.deepEqual(
    json.error.problems.map(({ subject }) => subject),
    fault.subject ? [fault.subject] : [],
    stdout,
  );
  if (fault.mend) await host.sh(fault.mend);
  return seconds;
}
