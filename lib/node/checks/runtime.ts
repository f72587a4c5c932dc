import { TkadmError } from '../../base/errors/error.js';
import type { ResolvedNode } from '../../model/config/resolved.js';
import { pullEach } from '../../ports/cri/pull.js';
import type { HostPort } from '../../ports/host/port.js';
import { type Check, error, type Finding, findingOf, warning } from './check.js';

export function containerRuntime(host: HostPort, criSocket: string): Check {
  return {
    name: 'CRI',
    async run(): Promise<Finding[]> {
      const { conditions } = await host
        .runtime(criSocket)
        .status()
        .catch((thrown: unknown) => {
          throw isContainerd(criSocket) ? namingPrepare(thrown) : thrown;
        });
      // The network comes after init, and containerd also lists its deprecation notices as a condition.
      return conditions
        .filter(({ type, ok }) => type === 'RuntimeReady' && !ok)
        .map(({ reason, message }) =>
          error(`The container runtime is not ready: ${message || reason}`, 'Read its log, and restart it.'),
        );
    },
  };
}

export function isContainerd(criSocket: string): boolean {
  return criSocket.endsWith('/run/containerd/containerd.sock');
}

/** `tkadm prepare` installs containerd, starts it, and turns its CRI on. */
function namingPrepare(thrown: unknown): unknown {
  if (!(thrown instanceof TkadmError) || !/^runtime-(unreachable|failed)$/.test(thrown.code)) return thrown;
  return new TkadmError({ ...thrown.toJSON(), hint: `Run \`tkadm prepare\`, or mend it yourself. ${thrown.hint}` });
}

/** Kubelets are to take their cgroup driver from the runtime alone, which an old runtime cannot tell them. */
export function containerRuntimeVersion(host: HostPort, criSocket: string): Check {
  return {
    name: 'ContainerRuntimeVersion',
    async run(): Promise<Finding[]> {
      const runtime = host.runtime(criSocket);
      // A runtime that does not answer is for the check `CRI` to report.
      const [about, driver] = await Promise.all([runtime.version(), runtime.cgroupDriver()]).catch(() => []);
      if (!about || driver) return [];
      const message = `${about.name} ${about.version} lacks the CRI call RuntimeConfig, which a coming kubelet will need`;
      return [warning(message, 'Upgrade the runtime, to containerd 2.0 or CRI-O 1.28 at least.')];
    },
  };
}

export function imagePull(host: HostPort, node: ResolvedNode, images: readonly string[]): Check {
  return {
    name: 'ImagePull',
    async run(): Promise<Finding[]> {
      if (node.imagePullPolicy === 'Never') return [];
      const runtime = host.runtime(node.criSocket);
      const wanted = images.find((image) => /\/pause:[^/]+$/.test(image));
      const used = (await runtime.status().catch(() => undefined))?.sandboxImage;
      const failures = await pullEach(runtime, images, {
        keepPresent: node.imagePullPolicy === 'IfNotPresent',
        serial: node.imagePullSerial,
      });
      const findings = failures.map(findingOf);
      if (!wanted || !used || used === wanted) return findings;
      const how = isContainerd(node.criSocket) ? ', as `tkadm prepare` does when it is given the same config' : '';
      const hint = `Set the runtime's sandbox image to ${wanted}${how}, or see that ${used} can be pulled too.`;
      return [warning(`The container runtime starts pods with ${used}, not with ${wanted}`, hint), ...findings];
    },
  };
}
