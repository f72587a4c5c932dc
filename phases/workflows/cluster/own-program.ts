import { posix } from 'node:path';
import { codeOf, TkadmError } from '../../../lib/base/errors/error.js';
import { OLDEST_NODE, OWN_VERSION } from '../../../lib/base/versions/own.js';
import type { Phase } from '../../../lib/engine/phase.js';
import { verify } from '../../../lib/node/prepare/system.js';
import {
  fromPrograms,
  fromThisProgram,
  launcherOf,
  type TkadmSource,
} from '../../../lib/node/prepare/tkadm-sources.js';
import { isLasting, OWN_COPY, tkadmCommands } from '../../../lib/ports/host/own-command.js';
import type { HostPort } from '../../../lib/ports/host/port.js';

/** A copy is tried under this name, so that one which does not run never replaces one that does. */
const CANDIDATE = `${OWN_COPY}-next`;

/** Gives a host this version of tkadm, for the services that run it. It leaves alone any tkadm that the user installed. */
export const installTkadm: Phase = {
  name: 'install-tkadm',
  summary: 'Copy tkadm to the host, for the services that run it',
  needs: 'host',
  async run(context): Promise<void> {
    const { host, options, report } = context;
    const commands = (await tkadmCommands(host)).filter(isLasting);
    const faults = await Promise.all(commands.map((command) => faultOf(host, command)));
    const present = commands.find((_, index) => faults[index] === undefined);
    if (present && present === commands[0]) return;
    // The user has installed this version since an older one was copied, which services may still name.
    const offers = present
      ? [async () => launcherOf(host, present)]
      : [() => fromPrograms(context, options.programs), () => fromThisProgram(host)];
    const reasons: string[] = [];
    for (const offer of offers) {
      const source = await offer();
      const reason = typeof source === 'string' ? source : await install(host, source);
      if (reason === undefined) return;
      if (typeof source !== 'string') report.warn(reason);
      reasons.push(reason);
    }
    throw new TkadmError({
      code: 'missing-program',
      message: `This host needs tkadm ${OWN_VERSION} for a service, and none can be copied there. ${reasons.join('. ')}`,
      hint: `Put the single executable of tkadm ${OWN_VERSION} for the host's processor, named tkadm, where the option \`programs\` points. Or install that tkadm on the host, or Node.js ${OLDEST_NODE} or later if you run tkadm's npm package.`,
    });
  },
};

/** Returns why the copy will not do, if so. */
async function install(host: HostPort, source: TkadmSource): Promise<string | undefined> {
  await host.ensureDirectory({ path: posix.dirname(OWN_COPY), mode: 0o755 });
  await source.copyTo(CANDIDATE);
  let fault: string | undefined;
  await verify(host, 'the copy of tkadm to tell its version', async () => {
    fault = await faultOf(host, [host.locate(CANDIDATE)]);
  });
  if (fault === undefined) await host.move({ from: CANDIDATE, to: OWN_COPY });
  else await host.remove(CANDIDATE);
  return fault && `${source.name} ${fault}`;
}

/** Why a command is not this version of tkadm, if it is not. */
async function faultOf(host: HostPort, [command = '', ...args]: readonly string[]): Promise<string | undefined> {
  const { stdout, stderr } = await host.query({ command, args: [...args, 'version'] }).catch((error: unknown) => {
    if (codeOf(error) !== 'ENOEXEC') throw error;
    return { stdout: '', stderr: 'it is for another processor or system' };
  });
  const version = /^tkadm version: (\S+)/.exec(stdout)?.[1];
  if (version) return version === OWN_VERSION ? undefined : `is tkadm ${version}`;
  return `does not run on the host: ${stderr.trim().split('\n')[0] || 'it tells no version'}`;
}
