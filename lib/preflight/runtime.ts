import type { ResolvedNode } from '../config/resolved.js';
import { pullEach } from '../cri/pull.js';
import type { HostPort } from '../host/port.js';
import { type Check, error, type Finding, findingOf, warning } from './check.js';

export function containerRuntime(host: HostPort, criSocket: string): Check {
  return {
    name: 'CRI',
    async run(): Promise<Finding[]> {
      const { conditions } = await host.runtime(criSocket).status();
      // The network comes after init, and containerd also lists its deprecation notices as a condition.
      return conditions
        .filter(({ type, ok }) => type === 'RuntimeReady' && !ok)
        .map(({ reason, message }) =>
          error(`The container runtime is not ready: ${message || reason}`, 'Read its log, and restart it.'),
        );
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
      const hint = `Set the runtime's sandbox image to ${wanted}, or see that ${used} can be pulled too.`;
      return [warning(`The container runtime starts pods with ${used}, not with ${wanted}`, hint), ...findings];
    },
  };
}
