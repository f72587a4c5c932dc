// A control plane with a pretended kubelet, for faults that real hosts cannot be made to have on cue.

import type { ExecutionContext } from 'ava';
import { withSession } from '../../../lib/engine/session.js';
import type { HostPort } from '../../../lib/index.js';
import { KUBELET_CONFIG, manifestPath } from '../../../lib/model/paths.js';
import type { Step } from '../../../lib/model/steps.js';
import type { RolloutContext } from '../../../lib/node/rollout/step.js';
import { JOURNAL_FILE } from '../../../lib/node/store/journal.js';
import type { Container, ContainerRuntime } from '../../../lib/ports/cri/runtime.js';
import { pretendedLease } from './pretended-lease.js';
import { contextOf, controlPlaneFiles, etcdHealth } from './support.js';

const PODS = ['etcd', 'kube-apiserver', 'kube-scheduler'];
/** A manifest is one word here, which says how its program fares. */
const LOGS: Record<string, string> = { crashes: 'panic: bad data', 'has-bad-flag': 'unknown flag: --x' };
const KUBELET_RUNS = { code: 0, stdout: 'UnitFileState=enabled\nActiveState=active\nSubState=running', stderr: '' };

export const step = (name: string, after: string, isOneWay?: boolean): Step => ({
  name,
  isOneWay,
  files: [{ path: manifestPath(name), before: 'old', after, mode: 0o600 }],
});

/** A manifest with just enough to be read as a pod. */
export const pod = (name: string, container: object, namespace = 'kube-system') =>
  JSON.stringify({ metadata: { name, namespace }, spec: { containers: [container] } });
export const OWN_MEMBER = pod('etcd', { command: ['etcd', '--initial-advertise-peer-urls=https://192.0.2.11:2380'] });

/** A runtime whose kubelet starts, at each look, whatever the manifests say and is not running. A stuck one keeps to the old pods. */
function pretendedRuntime(host: HostPort, all: Container[], isStuck: boolean): ContainerRuntime {
  const containers: ContainerRuntime['containers'] = async (labels) => {
    const name = `${labels?.['io.kubernetes.pod.name']}`.replace('-cp1', '');
    const uid = isStuck ? 'old' : ((await host.readText(manifestPath(name))) ?? '');
    if (!all.some((container) => container.name === name && container.state === 'running')) {
      const state = uid in LOGS ? 'exited' : 'running';
      const id = `${all.length}:${uid}`;
      all.unshift({
        id,
        name,
        state,
        labels: { 'io.kubernetes.pod.uid': uid },
        annotations: {},
        attempt: 0,
        createdAt: 0,
        image: '',
        sandboxId: uid,
      });
    }
    return all.filter((container) => container.name === name);
  };
  const stopContainer = async ({ id }: { id: string }) =>
    void Object.assign(all.find((container) => container.id === id) ?? {}, { state: 'exited' });
  return {
    ...host.runtime('unix:///run/containerd/containerd.sock'),
    containers,
    stopContainer,
    removeContainer: stopContainer,
    sandboxes: async (labels) =>
      (await containers(labels)).map((container) => ({
        ...container,
        uid: container.sandboxId,
        namespace: '',
        state: 'ready',
      })),
    async containerStatus(id) {
      const container = all.find((candidate) => candidate.id === id);
      return (
        container && {
          ...container,
          exitCode: 1,
          reason: 'StartError',
          message: LOGS[container.sandboxId] ?? '',
          logPath: '',
        }
      );
    },
  };
}

/** Each names the target of a change, right after which the run is told to stop, or is killed. */
interface Ending {
  readonly stopAt?: string;
  readonly killAt?: string;
}

export async function pretendedNode(t: ExecutionContext, { isStuck = false } = {}) {
  const { options, warnings } = await controlPlaneFiles(t, {}, { overrides: { exec: async () => KUBELET_RUNS } });
  const all: Container[] = [];
  const lease = pretendedLease();
  const within = <T>(work: (context: RolloutContext) => Promise<T>, { stopAt, killAt }: Ending = {}) => {
    const stop = new AbortController();
    let isKilled = false;
    const onEvent: typeof options.onEvent = (event) => {
      options.onEvent?.(event);
      if (event.kind === 'change' && event.target === stopAt) stop.abort(new Error('received SIGINT'));
      if (event.kind === 'change' && event.target === killAt) isKilled = true;
    };
    return withSession({ ...options, onEvent, signal: stop.signal }, (session) => {
      return new Promise<T>((resolve, reject) => {
        // A killed run never gets another answer from the runtime, so none of its handlers run.
        const hang = () => new Promise<never>(() => reject(new Error('killed')));
        const runtime = () => ({
          ...pretendedRuntime(session.host, all, isStuck),
          ...(isKilled && { containers: hang }),
        });
        const context = contextOf(session);
        const cluster = { ...context.cluster, note: lease.note };
        const etcd = { ...context.etcd, health: async () => etcdHealth(3) };
        work({ ...context, host: { ...session.host, runtime }, cluster, etcd }).then(resolve, reject);
      });
    });
  };
  const write = (path: string, content: string) =>
    within(({ host }) => host.ensureFile({ path, content, mode: 0o600 }));
  await write(KUBELET_CONFIG, 'healthzPort: 0');
  for (const name of PODS) await write(manifestPath(name), 'old');
  const state = () =>
    within(({ host }) => Promise.all([...PODS.map(manifestPath), JOURNAL_FILE].map((path) => host.readText(path))));
  /** The manifests that the running containers were made from, by name. */
  const running = () =>
    Object.fromEntries(all.filter(({ state }) => state === 'running').map(({ name, sandboxId }) => [name, sandboxId]));
  return { within, write, state, running, warnings, lease };
}

/** The same context, with etcd's health as given. */
export function withHealth(context: RolloutContext, health: RolloutContext['etcd']['health']): RolloutContext {
  return { ...context, etcd: { ...context.etcd, health } };
}
