/** The Kubernetes version of a host unless a test names another. */
export const KUBERNETES_VERSION = '1.34.3';

/** The minor version before it, for upgrades. */
export const PREVIOUS_KUBERNETES_VERSION = '1.33.4';

/** This machine's processor, as Go and Debian name it. */
export function architecture(): string {
  return process.arch === 'x64' ? 'amd64' : process.arch;
}

/** Why the Kubernetes server programs cannot run on this machine, if they cannot. */
export function whyNoPrograms(): string | undefined {
  return process.platform === 'linux' ? undefined : `this needs Linux, not ${process.platform}`;
}

/** Why this process cannot boot virtual machines, if it cannot. */
export function whyNoMachines(): string | undefined {
  return whyNoHosts() ?? (process.arch === 'x64' ? undefined : 'virtual machines need an x86-64 processor');
}

/** Why this process cannot boot test hosts, if it cannot. */
export function whyNoHosts(): string | undefined {
  return whyNoPrograms() ?? (process.getuid?.() === 0 ? undefined : 'test hosts need root');
}
