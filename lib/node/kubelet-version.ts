import type { HostPort } from '../host/port.js';

/** The version of the kubelet on the host's PATH, such as `v1.34.3`. Nothing if there is none that runs. */
export async function installedKubeletVersion(host: HostPort): Promise<string | undefined> {
  const { code, stdout } = await host.query({ command: 'kubelet', args: ['--version'] });
  return code === 0 ? /\bv\d+\.\d+\.\d+\S*/.exec(stdout)?.[0] : undefined;
}
