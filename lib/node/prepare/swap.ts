import type { PhaseContext } from '../../engine/phase.js';
import type { HostPort } from '../../ports/host/port.js';
import { commentOut, findTool, isContainer } from './system.js';

const FSTAB = '/etc/fstab';
/** These run swapon themselves, so no swap unit or line of fstab shows them. */
const SWAP_SERVICES = ['dphys-swapfile', 'swapspace', 'systemd-swap', 'zram-config', 'zram-swap', 'zramswap'];

/** Turns swap off, and keeps a boot from turning it on. */
export async function ensureNoSwap({ host, report }: Pick<PhaseContext, 'host' | 'report'>): Promise<void> {
  const isOn = ((await host.readText('/proc/swaps')) ?? '').trim().includes('\n');
  if (await isContainer(host)) {
    const hint = 'Turn it off on that machine, or set `failSwapOn: false` in the KubeletConfiguration.';
    if (isOn) report.warn('Swap is on, and belongs to the machine that runs this container', { hint });
    return;
  }
  const units = await unitFileStates(host, [
    'swap.target',
    '*.swap',
    ...SWAP_SERVICES.map((name) => `${name}.service`),
  ]);
  const inFstab = ((await host.readText(FSTAB)) ?? '').split('\n').some(startsSwap);
  const isGenerated = [...units.values()].includes('generated');
  // systemd makes units for zram, and for any swap partition that fstab does not name. All start through this target.
  if ((isOn || inFstab || isGenerated) && units.get('swap.target') !== 'masked')
    await host.perform({ command: 'systemctl', args: ['mask', 'swap.target'] });
  for (const [unit, state] of units) {
    if (state === 'enabled') await host.perform({ command: 'systemctl', args: ['disable', '--now', unit] });
  }
  if (await commentOut(host, FSTAB, startsSwap)) await host.perform({ command: 'systemctl', args: ['daemon-reload'] });
  if (isOn) await host.perform({ command: (await findTool(host, 'swapoff')) ?? 'swapoff', args: ['--all'] });
}

function startsSwap(line: string): boolean {
  const [device = '', , type, options = ''] = line.trim().split(/[ \t]+/);
  return !device.startsWith('#') && type === 'swap' && !options.split(',').includes('noauto');
}

async function unitFileStates(host: HostPort, patterns: readonly string[]): Promise<Map<string, string>> {
  const { stdout } = await host.query({ command: 'systemctl', args: ['list-unit-files', '--no-legend', ...patterns] });
  return new Map([...stdout.matchAll(/^(\S+) +(\S+)/gm)].map(([, unit = '', state = '']) => [unit, state]));
}
