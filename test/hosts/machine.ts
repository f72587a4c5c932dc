import { constants, copyFile, cp, mkdir, readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { shellQuote } from '../../lib/base/shell.js';
import { type CommandResult, runCommand, succeeded, tryCommand } from './command.js';
import { eventually } from './eventually.js';
import { machineFiles, makeDisk } from './install/machine-disks.js';
import { addresses, GATEWAY, hardwareAddress, type Network, onSwitch, type Port, podNetworkConfig } from './network.js';
import { cachePath, checkoutDirectory } from './places.js';

export interface MachineOptions {
  /** `packaged`, the default, has containerd and a kubelet as their packages leave them. `empty` has neither. */
  disk?: 'packaged' | 'empty';
}

/** An emulated processor is ten to twenty times slower than a real one. */
const BOOT_TIMEOUT = 300_000;

/** A Debian under qemu, on the test network: its own kernel, cgroup v2, containerd 2, tkadm, and no images. */
export class VirtualMachine {
  readonly name: string;
  readonly ipv4: string;
  readonly #folder: string;
  readonly #port: Port;
  readonly #network: Network;

  constructor(port: Port, network: Network) {
    this.name = port.name;
    this.ipv4 = addresses(port.number).ipv4;
    this.#folder = cachePath('hosts', port.name);
    this.#port = port;
    this.#network = network;
  }

  /** Runs a command as root, whatever its exit code. 255 means that the machine did not answer. */
  async exec(argv: readonly string[], { input }: { input?: string } = {}): Promise<CommandResult> {
    const settings = [
      ...['BatchMode=yes', 'IdentitiesOnly=yes', 'StrictHostKeyChecking=no', 'UserKnownHostsFile=/dev/null'],
      ...['LogLevel=error', 'ConnectTimeout=30', 'ServerAliveInterval=30'],
    ].map((setting) => `-o${setting}`);
    const ssh = ['ssh', '-F', 'none', '-i', join(await machineFiles(), 'key'), ...settings, `root@${this.ipv4}`];
    return tryCommand(onSwitch(...ssh, argv.map(shellQuote).join(' ')), { input });
  }

  /** Runs a command and returns its stdout. Throws with its output if it fails. */
  async run(argv: readonly string[], options?: { input?: string }): Promise<string> {
    return succeeded(await this.exec(argv, options), `On the machine ${this.name}, ${argv.join(' ')}`).stdout;
  }

  /** `run` for a shell script, which stops at its first failing command. */
  sh(script: string): Promise<string> {
    return this.run(['sh', '-ec', script]);
  }

  /** `run` for the tkadm built in this checkout. */
  tkadm(...args: string[]): Promise<string> {
    return this.run(['tkadm', ...args]);
  }

  /** Writes a file and the folders above it. */
  async writeFile(path: string, content: string | Uint8Array): Promise<void> {
    await this.run(['install', '-D', '--mode=644', '/dev/stdin', path], { input: Buffer.from(content).toString() });
  }

  /** Gives its pods a bridge with addresses from these ranges, and routes them from the container hosts. */
  async installCni(cidrs: readonly string[]): Promise<void> {
    await this.#network.routePods(cidrs, this.#port);
    await this.writeFile('/etc/cni/net.d/10-test.conflist', podNetworkConfig(cidrs));
  }

  /** Reboots in good order, and returns once the new boot has finished. */
  async reboot(): Promise<void> {
    const bootId = (): Promise<string> => this.run(['cat', '/proc/sys/kernel/random/boot_id']);
    const before = await bootId();
    await this.exec(['systemctl', 'reboot']);
    await this.#waitFor(async () => (await bootId()) !== before);
  }

  /** Writes the machine's disks and boots it. `Lab.upMachine` calls this. */
  async install({ disk = 'packaged' }: MachineOptions): Promise<void> {
    const files = await machineFiles();
    const own = (name: string): string => join(this.#folder, name);
    await mkdir(own('src'), { recursive: true });
    await copyFile(process.execPath, own('src/node'), constants.COPYFILE_FICLONE);
    for (const path of ['package.json', 'dist/bin'])
      await cp(join(checkoutDirectory(), path), own(`src/${path}`), { recursive: true });
    await makeDisk(own('src'), own('src.disk'), '256M');
    await rm(own('src'), { recursive: true });
    await runCommand(['cp', '--sparse=always', join(files, `${disk}.disk`), own('root.disk')]);

    const kernelFlags = [
      ...['root=/dev/vda', 'rw', 'console=ttyS0', 'net.ifnames=0', `systemd.hostname=${this.name}`],
      `ip=${this.ipv4}::${GATEWAY.ipv4}:255.255.255.0::eth0:off`,
      // Both cost an emulated processor dearly.
      ...['mitigations=off', 'damon_stat.enabled=0'],
    ];
    const tap = await this.#network.addTap(this.#port);
    // qemu takes the first that opens. Without the processor's support, a /dev/kvm may open but run no ordinary kernel.
    const accelerators = /\b(vmx|svm)\b/.test(await readFile('/proc/cpuinfo', 'utf8')) ? ['kvm', 'tcg'] : ['tcg'];
    await runCommand(
      onSwitch(
        ...['qemu-system-x86_64', '-daemonize', '-display', 'none', '-serial', `file:${own('console.log')}`],
        ...accelerators.flatMap((name) => ['-accel', name]),
        // Emulating the vector instructions of later models is slower than doing without them.
        ...['-cpu', 'Westmere', '-smp', '2', '-m', '2G', '-device', 'virtio-rng-pci'],
        ...['-kernel', join(files, 'kernel'), '-initrd', join(files, 'initrd'), '-append', kernelFlags.join(' ')],
        ...['root', 'src'].flatMap((name) => [
          '-drive',
          `file=${own(`${name}.disk`)},if=virtio,format=raw,cache=unsafe`,
        ]),
        ...['-nic', `tap,ifname=${tap},script=no,downscript=no,model=virtio,mac=${hardwareAddress(this.#port.number)}`],
      ),
    );
    await this.#waitFor(() => this.run(['hostname']));
    await this.writeFile('/etc/hosts', `127.0.0.1 localhost\n${this.ipv4} ${this.name}\n`);
  }

  async #waitFor(answer: () => Promise<unknown>): Promise<void> {
    try {
      await eventually(answer, { what: `the machine ${this.name} to boot`, timeout: BOOT_TIMEOUT, interval: 2000 });
    } catch (cause) {
      const log = await readFile(join(this.#folder, 'console.log'), 'utf8');
      throw new Error(`The console of ${this.name} ends:\n${log.slice(-2000)}`, { cause });
    }
    // Its exit code says whether every unit started, which is not for this to judge.
    await this.exec(['systemctl', 'is-system-running', '--wait']);
  }
}
