import { defineCommand } from '../frame/command.js';
import { choice } from '../frame/flags.js';

/** A test keeps it equal to package.json's, which a single executable does not have. */
const VERSION = '0.1.0';

const GO_NAMES: Readonly<Record<string, string>> = { x64: 'amd64', ia32: '386', ppc64: 'ppc64le', win32: 'windows' };

export const command = defineCommand({
  flags: { output: choice('The format', ['short', 'json', 'yaml'], { short: 'o' }) },
  async run({ flags: { output }, terminal }) {
    const [major, minor] = VERSION.split('.');
    const gitVersion = `v${VERSION}`;
    const platform = [process.platform, process.arch].map((name) => GO_NAMES[name] ?? name).join('/');
    const info = { clientVersion: { major, minor, gitVersion, nodeVersion: process.version, platform } };
    if (output === 'short') terminal.print(gitVersion);
    else if (output === 'json') terminal.print(JSON.stringify(info, null, 2));
    else if (output === 'yaml') terminal.write((await import('../../lib/yaml/dump.js')).dumpYaml(info));
    else terminal.print(`tkadm version: ${gitVersion} (Node.js ${process.version}, ${platform})`);
  },
});
