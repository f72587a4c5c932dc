import { posix } from 'node:path';
import { type Problem, TkadmError } from '../../lib/base/errors/error.js';
import { kubeletSkewProblem } from '../../lib/base/versions/skew.js';
import type { Phase, PhaseContext } from '../../lib/engine/phase.js';
import { findKubelet, installedKubeletVersion } from '../../lib/node/kubelet/version.js';
import { offeredProgram, releaseUrl } from '../../lib/node/prepare/programs.js';
import { ensureService, findTool } from '../../lib/node/prepare/system.js';
import { unitCommandLine } from '../../lib/ports/host/own-command.js';

/** Where the kubelet's package puts it, so that installing the package later replaces this copy. */
const KUBELET = '/usr/bin/kubelet';

export const kubelet: Phase = {
  name: 'kubelet',
  summary: 'Install the kubelet if there is none, and enable its service',
  async run(context): Promise<void> {
    const { config, host, options } = context;
    const find = async (): Promise<string | undefined> => (await findKubelet(host)) ?? findTool(host, 'kubelet');
    const installed = await find();
    if (!installed) {
      const source = options.programs ?? (await releaseUrl(host, config.cluster.kubernetesVersion));
      await (await offeredProgram(context, source, 'kubelet')).copyTo(KUBELET);
    }
    const program = await find();
    const problem = program && (await problemWith(context, program, !installed));
    if (problem) {
      if (!installed) await host.remove(KUBELET);
      throw new TkadmError({ code: 'wrong-kubelet', ...problem });
    }
    // It is not started: init and join do that, once they have given it a config.
    await ensureService(host, 'kubelet', unitFor(program ?? KUBELET));
  },
};

async function problemWith(context: PhaseContext, program: string, isNew: boolean): Promise<Problem | undefined> {
  const { config, host, report } = context;
  if (!(await findKubelet(host))) {
    const hint = `Add ${posix.dirname(program)} to root's PATH, and to sudo's \`secure_path\`.`;
    return { message: `The kubelet at ${program} is not on the PATH, where init and join look for it`, hint };
  }
  const version = await installedKubeletVersion(host);
  const wanted = config.cluster.kubernetesVersion;
  const subject = isNew ? 'The kubelet that was fetched' : `The kubelet at ${program}`;
  const hint = isNew
    ? `Give the option \`programs\` the kubelet of ${wanted} for this host's processor.`
    : `Install the kubelet of ${wanted} in its place, or remove it and run the same command again.`;
  if (!version) return { message: `${subject} does not run on this host`, hint };
  if (!config.given.cluster?.kubernetesVersion || version === wanted) return undefined;
  const message = `${subject} is ${version}, not ${wanted}`;
  if (isNew || kubeletSkewProblem({ kubelet: version, controlPlane: wanted })) return { message, hint };
  report.info(`${message}. It works with that version, so it stays.`);
  return undefined;
}

/** As bare as the package's. init and join add the drop-in that passes the config. */
function unitFor(program: string): string {
  return `[Unit]
Description=kubelet
Wants=network-online.target
After=network-online.target
StartLimitIntervalSec=0

[Service]
ExecStart=${unitCommandLine([program])}
Restart=always
RestartSec=10

[Install]
WantedBy=multi-user.target
`;
}
