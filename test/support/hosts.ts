import type { TestHost } from '../hosts/index.js';

/** Every file that init or join could write, with its mode, time and digest. Equal texts mean an untouched host. */
export function nodeFiles(host: TestHost): Promise<string> {
  const kubelet = '/var/lib/kubelet/config.yaml /var/lib/kubelet/kubeadm-flags.env /var/lib/kubelet/tkadm-*';
  return host.sh(
    `find /etc/kubernetes ${kubelet} -printf '%p %m ' -type f -printf '%T@ ' -exec sha256sum {} ';' 2>/dev/null | sort`,
  );
}

/** As an operator copies keys by hand. */
export async function copyFiles(from: TestHost, to: TestHost, paths: readonly string[]): Promise<void> {
  for (const path of paths) await to.writeFile(path, await from.readFile(path), 0o600);
}

/** The arguments with one flag's value changed. */
export function withFlag(args: readonly string[], flag: string, value: string): string[] {
  return args.map((word, index) => (args[index - 1] === flag ? value : word));
}

/** Writes kubeadm documents, given by kind, into one config file on the host, and returns its path. */
export async function writeConfig(host: TestHost, documents: Readonly<Record<string, object>>): Promise<string> {
  const versions: Record<string, string> = {
    KubeletConfiguration: 'kubelet.config.k8s.io/v1beta1',
    TkadmConfiguration: 'tkadm/v1alpha1',
    KubeProxyConfiguration: 'kubeproxy.config.k8s.io/v1alpha1',
  };
  const texts = Object.entries(documents).map(([kind, fields]) =>
    JSON.stringify({ apiVersion: versions[kind] ?? 'kubeadm.k8s.io/v1beta4', kind, ...fields }, null, 2),
  );
  await host.writeFile('/root/config.yaml', texts.join('\n---\n'));
  return '/root/config.yaml';
}

/** Runs tkadm with `-o json`, whether or not it succeeds. */
export async function tkadmJson(host: TestHost, ...args: string[]) {
  const outcome = await host.exec(['tkadm', ...args, '-o', 'json']);
  return { ...outcome, json: JSON.parse(outcome.stdout) };
}

export async function nodeNames(controlPlane: TestHost): Promise<string[]> {
  return (await controlPlane.kubectl('get', 'nodes', '-o=jsonpath={.items[*].metadata.name}')).trim().split(' ');
}
