import { posix } from 'node:path';
import { codeOf } from '../../base/errors/error.js';
import { parseYaml } from '../../base/yaml/parse.js';
import { valueAt } from '../../base/yaml/value.js';
import { argValue } from '../../model/config/derived.js';
import { KUBELET_CONFIG, MANIFESTS_DIRECTORY, manifestPath } from '../../model/paths.js';
import type { HostPort } from '../../ports/host/port.js';
import { runningKubelet } from '../kubelet/service.js';
import { type Check, error, type Finding } from './check.js';
import { findListener, type Listener } from './listener.js';

export interface WantedPort {
  readonly port: number;
  /** Where the component listens, if not on every address. */
  readonly address?: string;
  /** `kubelet`, or a static pod's name. */
  readonly component: string;
  /** An earlier run may have started the component, which then rightly holds the port. */
  readonly mayBeRunning: boolean;
}

export function portAvailable(host: HostPort, { port, address, component, mayBeRunning }: WantedPort): Check {
  return {
    name: `Port-${port}`,
    async run(): Promise<Finding[]> {
      try {
        if (await host.isPortFree(port, address)) return [];
      } catch (thrown) {
        if (codeOf(thrown) !== 'EADDRNOTAVAIL') throw thrown;
        const hint = 'Give it an address that `ip address` lists.';
        return [error(`${component} is to listen on ${address}, which is not an address of this host`, hint)];
      }
      const listener = await findListener(host, { port, address }, component);
      if (mayBeRunning && (await isOurs(host, component, listener))) return [];
      const standalone = component === 'kubelet' ? await standaloneFindings(host, listener) : undefined;
      if (standalone) return standalone;
      const holder = listener ? `${listener.name} (process ${listener.pid})` : 'another program';
      const hint =
        listener && isComponent(component, listener)
          ? 'This host is already a node. If you no longer need that, run `tkadm reset`.'
          : listener
            ? 'Stop that program, or move it to another port.'
            : `Find it with \`ss -ltnp sport = :${port}\`, and stop it.`;
      return [error(`Port ${port}, which ${component} needs, is held by ${holder}`, hint)];
    },
  };
}

/**
 * The kubelet's package starts it with no config, and init or join restarts that one as the node's. Nothing, if the
 * listener is not such a kubelet.
 */
async function standaloneFindings(host: HostPort, listener: Listener | undefined): Promise<Finding[] | undefined> {
  const kubelet = await runningKubelet(host);
  if (!kubelet?.isStandalone || (listener && listener.pid !== `${kubelet.pid}`)) return undefined;
  const configPath = argValue(kubelet.flags, 'config');
  const config = configPath && parseYaml((await host.readText(configPath)) ?? '', configPath);
  const pods = argValue(kubelet.flags, 'pod-manifest-path') ?? valueAt(config, ['staticPodPath']);
  if (typeof pods !== 'string' || !pods || posix.resolve('/', pods) === MANIFESTS_DIRECTORY) return [];
  const hasPods = (await host.stat(pods))?.type === 'file' || ((await host.list(pods)) ?? []).length > 0;
  const message = `A standalone kubelet runs the pods in ${pods}, and would end them on becoming this node's kubelet`;
  return hasPods ? [error(message, `Move their manifests to ${MANIFESTS_DIRECTORY}, or remove them.`)] : [];
}

/** An etcd that runs as a service has the right name, but is no static pod. */
function isComponent(component: string, { name, isInPod }: Listener): boolean {
  return name.startsWith(component) && (isInPod || component === 'kubelet');
}

async function isOurs(host: HostPort, component: string, listener: Listener | undefined): Promise<boolean> {
  if (listener) return isComponent(component, listener);
  // With no process to go by, it can be ours only if the earlier run got as far as setting it up.
  return (await host.stat(component === 'kubelet' ? KUBELET_CONFIG : manifestPath(component))) !== undefined;
}
