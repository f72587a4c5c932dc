// The kubelet's package has a unit that passes it no flags. The drop-in that does belongs to kubeadm's package, which a
// host with tkadm need not have.

import { posix } from 'node:path';
import { argValue } from '../../model/config/derived.js';
import type { Arg } from '../../model/config/resolved.js';
import { parseFlags } from '../../model/objects/containers.js';
import { KUBELET_CONFIG, KUBELET_FLAGS, kubeconfigPath } from '../../model/paths.js';
import type { FileReader, WantedFile } from '../../ports/host/files.js';
import type { HostPort } from '../../ports/host/port.js';
import type { ServiceStatus } from '../../ports/host/services.js';
import { readServiceCommand } from '../../ports/host/unit-files.js';

const DROP_IN_FOLDER = '/etc/systemd/system/kubelet.service.d';
/** After kubeadm's `10-kubeadm.conf`, and before the drop-ins that people add. */
const DROP_IN = '10-tkadm.conf';
/** kubeadm's names, since people's own drop-ins and /etc/default/kubelet set them. */
const VARIABLES = ['KUBELET_KUBECONFIG_ARGS', 'KUBELET_CONFIG_ARGS', 'KUBELET_KUBEADM_ARGS', 'KUBELET_EXTRA_ARGS'];

/** The kubelet that the service is running now. */
export interface RunningKubelet {
  readonly pid: number;
  readonly flags: readonly Arg[];
  /** It has no kubeconfig, and so belongs to no cluster. */
  readonly isStandalone: boolean;
}

/** The drop-in that the kubelet's service needs to pass on this node's config, unless it does that already. */
export async function missingDropIn(files: FileReader): Promise<WantedFile | undefined> {
  const present = await readServiceCommand(files, 'kubelet');
  // What a wrapper script passes on cannot be told from here.
  if (!present || !isKubelet(present.words[0]) || passesConfig(parseFlags(present.words))) return undefined;
  const { line, dropIn } = (await readServiceCommand(files, 'kubelet', (name) => /tkadm\.conf$/.test(name))) ?? present;
  const variables = VARIABLES.filter((name) => !line.includes(name)).map((name) => `$${name}`);
  const content = `# Written by tkadm: it passes the kubelet this node's config.
# To add flags, set KUBELET_EXTRA_ARGS in /etc/default/kubelet.
[Service]
Environment="KUBELET_KUBECONFIG_ARGS=--bootstrap-kubeconfig=${kubeconfigPath('bootstrap-kubelet')} --kubeconfig=${kubeconfigPath('kubelet')}"
Environment="KUBELET_CONFIG_ARGS=--config=${KUBELET_CONFIG}"
EnvironmentFile=-${KUBELET_FLAGS}
EnvironmentFile=-/etc/sysconfig/kubelet
EnvironmentFile=-/etc/default/kubelet
ExecStart=
ExecStart=${[line, ...variables].join(' ')}
`;
  // It has to sort after a drop-in that sets the command, such as the override.conf of `systemctl edit`.
  const name = dropIn !== undefined && dropIn > DROP_IN ? dropIn.replace(/\.conf$/, '_tkadm.conf') : DROP_IN;
  return { path: `${DROP_IN_FOLDER}/${name}`, content, mode: 0o644 };
}

/** Adds the drop-in if the service needs it. It takes effect at the kubelet's next start. */
export async function ensureDropIn(host: HostPort): Promise<void> {
  const dropIn = await missingDropIn(host);
  if (dropIn) await host.ensureFile(dropIn);
}

/** Returns nothing if the service is not running, or runs the kubelet through another program. */
export async function runningKubelet(host: HostPort, unit?: ServiceStatus): Promise<RunningKubelet | undefined> {
  const { pid } = unit ?? (await host.services.status('kubelet')) ?? {};
  // The process may end at any moment.
  const words = pid && (await host.readText(`/proc/${pid}/cmdline`).catch(() => undefined))?.split('\0');
  if (!pid || !words || !isKubelet(words[0])) return undefined;
  const flags = parseFlags(words);
  return { pid, flags, isStandalone: argValue(flags, 'kubeconfig') === undefined };
}

/** Whether the kubelet runs without this node's config, or will after its next start. */
export async function lacksConfig(host: HostPort): Promise<boolean> {
  return (await missingDropIn(host)) !== undefined || (await runningKubelet(host))?.isStandalone === true;
}

/** Whether it lacks that config now: it runs without it, or is down and would start without it. */
export async function runsNoPods(host: HostPort): Promise<boolean> {
  return (await runningKubelet(host))?.isStandalone ?? (await missingDropIn(host)) !== undefined;
}

function isKubelet(program = ''): boolean {
  return /^kubelet(-v?[\d.]+)?$/.test(posix.basename(program));
}

/** The config may be another file than tkadm's, as Kubespray has it. That is the operator's choice. */
function passesConfig(flags: readonly Arg[]): boolean {
  const hasConfig = argValue(flags, 'config') !== undefined || argValue(flags, 'config-dir') !== undefined;
  return hasConfig && argValue(flags, 'kubeconfig') === kubeconfigPath('kubelet');
}
