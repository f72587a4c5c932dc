import { defineCommand } from '../frame/command.js';
import { choice } from '../frame/flags.js';
import { OWN_VERSION, OWN_VERSION_LINE, PLATFORM } from '../frame/own-version.js';
import { isCalledKubeadm } from '../frame/program-name.js';

/** kubeadm's fields that say how Go built it. They are there, and empty, for programs that require them. */
const GO_BUILD = { gitCommit: '', gitTreeState: '', buildDate: '', goVersion: '', compiler: '' };

export const command = defineCommand({
  description:
    "With -o it prints a Kubernetes version, as kubeadm does: the installed kubelet's or the newest that tkadm is verified with, whichever is newer.",
  flags: { output: choice('The format', ['short', 'json', 'yaml'], { short: 'o' }) },
  async run({ flags: { output }, session, terminal }) {
    if (!output && !isCalledKubeadm()) return terminal.print(OWN_VERSION_LINE);
    const { newestKubernetesVersion } = await import('../frame/on-demand.js');
    const gitVersion = await newestKubernetesVersion(session);
    const [major, minor] = gitVersion.slice(1).split('.');
    const own = { platform: PLATFORM, tkadmVersion: OWN_VERSION, nodeVersion: process.version };
    const info = { clientVersion: { major, minor, gitVersion, ...GO_BUILD, ...own } };
    if (output === 'short') terminal.print(gitVersion);
    else if (output === 'json') terminal.print(JSON.stringify(info, null, 2));
    else if (output === 'yaml') terminal.write((await import('../../lib/base/yaml/dump.js')).dumpYaml(info));
    else {
      const fields = `Major:"${major}", Minor:"${minor}", GitVersion:"${gitVersion}", TkadmVersion:"${OWN_VERSION}"`;
      terminal.print(`kubeadm version: &version.Info{${fields}, Platform:"${PLATFORM}"}`);
    }
  },
});
