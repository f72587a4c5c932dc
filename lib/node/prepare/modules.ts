import { codeOf, messageOf, TkadmError } from '../../base/errors/error.js';
import type { PhaseContext } from '../../engine/phase.js';
import type { HostPort } from '../../ports/host/port.js';
import { findTool, isContainer, readBootFiles } from './system.js';

const OWN_FILE = '/etc/modules-load.d/tkadm.conf';

/** A module that is built into the kernel may be missing from /sys/module, so each is known by what it does. */
const MODULES: Readonly<Record<string, (host: HostPort) => Promise<boolean>>> = {
  overlay: async (host) => /\toverlay$/m.test((await host.readText('/proc/filesystems')) ?? ''),
  br_netfilter: async (host) => (await host.stat('/proc/sys/net/bridge/bridge-nf-call-iptables')) !== undefined,
};

/** Loads the modules that pods need, and has each boot load them. */
export async function ensureModules({ host, report }: Pick<PhaseContext, 'host' | 'report'>): Promise<void> {
  const modprobe = (await isContainer(host)) ? undefined : await findTool(host, 'modprobe');
  for (const [name, isLoaded] of Object.entries(MODULES)) {
    if (await isLoaded(host)) continue;
    if (modprobe) await load(host, modprobe, name);
    else {
      const hint = 'If this host is a container, load it on the machine that runs it. Otherwise install kmod.';
      report.warn(`The kernel module ${name} is not loaded, and this host cannot load modules`, { hint });
    }
  }
  if (!modprobe) return;

  const others = (await readBootFiles(host, 'modules-load.d')).filter(({ path }) => path !== OWN_FILE);
  const listed = others.flatMap(({ text }) => text.split('\n')).map((line) => line.trim().replaceAll('-', '_'));
  const unlisted = Object.keys(MODULES).filter((name) => !listed.includes(name));
  if (unlisted.length > 0) await host.ensureFile({ path: OWN_FILE, content: `${unlisted.join('\n')}\n`, mode: 0o644 });
  await requireNotBlacklisted(host);
}

async function load(host: HostPort, modprobe: string, name: string): Promise<void> {
  const hint =
    'Reboot if the kernel was just upgraded, or install its extra modules. Check that no file in /etc/modprobe.d forbids it.';
  try {
    await host.perform({ command: modprobe, args: [name] });
  } catch (cause) {
    if (codeOf(cause) !== 'command-failed') throw cause;
    throw new TkadmError({ code: 'command-failed', message: messageOf(cause), hint, cause });
  }
  // An `install NAME /bin/true` line makes modprobe succeed without loading anything.
  const check = async (): Promise<true | string> => (await MODULES[name]?.(host)) || 'modprobe did not load it';
  await host.waitFor({ what: `the module ${name}`, timeout: 1_000, hint, check });
}

/** modprobe loads a blacklisted module when it is named, but a boot does not. */
async function requireNotBlacklisted(host: HostPort): Promise<void> {
  for (const { path, text } of await readBootFiles(host, 'modprobe.d')) {
    const names = [...text.matchAll(/^\s*blacklist\s+(\S+)/gm)].map(([, name = '']) => name.replaceAll('-', '_'));
    const name = names.find((candidate) => Object.hasOwn(MODULES, candidate));
    if (!name) continue;
    throw new TkadmError({
      code: 'unsupported-platform',
      message: `${path} blacklists the kernel module ${name}, so a reboot would not load it`,
      hint: 'Take that line out, and run the same command again.',
    });
  }
}
