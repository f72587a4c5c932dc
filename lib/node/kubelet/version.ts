import type { HostPort } from '../../ports/host/port.js';

/** A cache for each run. `kubelet --version` takes a tenth of a second, so it runs again only if the file has changed. */
const answers = new WeakMap<HostPort, { readonly file: string; readonly version: string | undefined }>();

/** The version of the kubelet on the host's PATH, such as `v1.34.3`. Nothing if there is none that runs. */
export async function installedKubeletVersion(host: HostPort): Promise<string | undefined> {
  const file = await describeFile(host);
  const earlier = answers.get(host);
  if (earlier && earlier.file === file) return earlier.version;
  const { code, stdout } = await host.query({ command: 'kubelet', args: ['--version'] });
  const version = code === 0 ? /\bv\d+\.\d+\.\d+\S*/.exec(stdout)?.[0] : undefined;
  if (file !== undefined) answers.set(host, { file, version });
  return version;
}

async function describeFile(host: HostPort): Promise<string | undefined> {
  const path = await host.findProgram('kubelet');
  const stat = path === undefined ? undefined : await host.stat(path);
  return stat?.modifiedAt === undefined ? undefined : `${path} ${stat.size} ${stat.modifiedAt}`;
}
