import { join } from 'node:path';
import { allFinished, type CommandResult, runCommand, succeeded } from './command.js';
import { killContainer, nodeInstallation, runc, startContainer, writeBundle } from './container.js';
import { copyImageStore, programLinks, writeDisk } from './disk.js';
import { eventually } from './eventually.js';
import { type ExecOptions, type HostProcess, startOnHost } from './exec.js';
import { imageArchives } from './install/images.js';
import { addresses, type Network, type Port, podNetworkConfig } from './network.js';
import { cachePath, onHost } from './places.js';
import { writeTree } from './tree.js';

/** A throw-away Linux machine with systemd, containerd, a kubelet service, kubeadm and tkadm. */
export class TestHost {
  readonly name: string;
  readonly ipv4: string;
  readonly ipv6: string;
  /** The folder on this machine that is the host's disk. What the host mounts does not show in it. */
  readonly rootDirectory: string;
  readonly #bundle: string;
  readonly #port: Port;
  readonly #network: Network;
  #state: 'off' | 'on' | 'destroyed' = 'off';

  constructor(port: Port, network: Network) {
    this.name = port.name;
    ({ ipv4: this.ipv4, ipv6: this.ipv6 } = addresses(port.number));
    this.#bundle = cachePath('hosts', port.name);
    this.rootDirectory = join(this.#bundle, 'root');
    this.#port = port;
    this.#network = network;
  }

  get state(): 'off' | 'on' | 'destroyed' {
    return this.#state;
  }

  /** Starts a command, to watch its output or send it a signal. */
  spawn(argv: readonly string[], options?: ExecOptions): HostProcess {
    return startOnHost(this.name, argv, options);
  }

  /** Runs a command, whatever its exit code. */
  exec(argv: readonly string[], options?: ExecOptions): Promise<CommandResult> {
    return this.spawn(argv, options).result;
  }

  /** Runs a command and returns its stdout. Throws with its output if it fails. */
  async run(argv: readonly string[], options?: ExecOptions): Promise<string> {
    return succeeded(await this.exec(argv, options), `On ${this.name}, ${argv.join(' ')}`).stdout;
  }

  /** `run` for a shell script, which stops at its first failing command. */
  sh(script: string, options?: ExecOptions): Promise<string> {
    return this.run(['sh', '-ec', script], options);
  }

  /** `run` for the tkadm built in this checkout. */
  tkadm(...args: string[]): Promise<string> {
    return this.run(['tkadm', ...args]);
  }

  /** `run` for the real kubeadm. */
  kubeadm(...args: string[]): Promise<string> {
    return this.run(['kubeadm', ...args]);
  }

  /** Gives the kubelet's service the drop-in of kubeadm's package. kubeadm's init, join and upgrade do this first. */
  async installKubeadmDropIn(): Promise<void> {
    await this.run(['install-kubeadm-drop-in']);
  }

  /** `run` for kubectl, with this host's admin.conf. */
  kubectl(...args: string[]): Promise<string> {
    return this.run(['kubectl', '--kubeconfig=/etc/kubernetes/admin.conf', ...args]);
  }

  /** Applies objects, or YAML text, with this host's admin.conf. */
  async apply(...documents: (object | string)[]): Promise<void> {
    const texts = documents.map((document) => (typeof document === 'string' ? document : JSON.stringify(document)));
    // The leading marker makes kubectl read it all as YAML, even when the first document is JSON.
    const input = texts.map((text) => `---\n${text}\n`).join('');
    await this.run(['kubectl', '--kubeconfig=/etc/kubernetes/admin.conf', 'apply', '-f', '-'], { input });
  }

  readFile(path: string): Promise<string> {
    return this.run(['cat', path]);
  }

  /** Writes a file and the folders above it. */
  async writeFile(path: string, content: string | Uint8Array, mode = 0o644): Promise<void> {
    const script = 'mkdir -p "$(dirname "$0")"; cat >"$0"; chmod "$1" "$0"';
    await this.run(['sh', '-ec', script, path, mode.toString(8)], { input: content });
  }

  async exists(path: string): Promise<boolean> {
    // Not the exit code, which would also say "no" for a host that is off.
    return (await this.run(['sh', '-c', '[ ! -e "$0" ] || echo yes', path])) !== '';
  }

  /** Installs another version's kubelet, kubeadm, kubectl and images. A running kubelet is not restarted. */
  async use(version: string, { only }: { only?: 'programs' | 'images' } = {}): Promise<void> {
    if (only !== 'images') await writeTree(this.rootDirectory, await programLinks(version));
    if (only === 'programs') return;
    const archives = (await imageArchives(version)).map(onHost);
    await allFinished(archives.map((archive) => this.run(['ctr', '-n', 'k8s.io', 'images', 'import', archive])));
  }

  /** Gives this host's pods a bridge with addresses from these ranges, and routes them from the other hosts. */
  async installCni(cidrs: string | readonly string[]): Promise<void> {
    const subnets = [cidrs].flat();
    await this.#network.routePods(subnets, this.#port);
    await writeTree(this.rootDirectory, {
      'etc/cni/net.d/10-test.conflist': podNetworkConfig(subnets),
    });
  }

  /** Holds the whole host to this many cores (0.25 is a quarter of one) until it is switched off. */
  async limitCpu(fraction: number): Promise<void> {
    await runCommand(runc('update', '--cpu-period=100000', `--cpu-quota=${Math.round(fraction * 100_000)}`, this.name));
  }

  /** Writes the host's disk, with the images of a template if one is given, and boots it. `Lab.up` calls this. */
  async install(version: string, imageStore?: string): Promise<void> {
    await writeDisk(this.rootDirectory, this.#port, version, nodeInstallation().program);
    if (imageStore) await copyImageStore(imageStore, this.rootDirectory);
    await writeBundle(this.name, this.#bundle);
    await this.powerOn();
  }

  /** Boots from the disk, and returns once containerd is up. */
  async powerOn(): Promise<void> {
    if (this.#state !== 'off') throw new Error(`The host ${this.name} is ${this.#state}`);
    await this.#network.plug(this.#port);
    await startContainer(this.name, this.#bundle);
    this.#state = 'on';
    await eventually(() => this.run(['systemctl', 'is-active', 'containerd']), {
      what: `containerd on ${this.name}`,
      timeout: 60_000,
      interval: 100,
    });
  }

  /** Cuts the power. The disk stays; processes, mounts, network state and the journal do not. */
  async powerOff(): Promise<void> {
    if (this.#state === 'destroyed') return;
    this.#state = 'off';
    await this.#network.unplug(this.#port);
    await killContainer(this.name);
  }

  /** Removes the host with its disk. A new host may then take its name and number. */
  async destroy(): Promise<void> {
    if (this.#state === 'destroyed') return;
    await this.powerOff();
    await runCommand(['rm', '-rf', '--one-file-system', this.#bundle]);
    this.#state = 'destroyed';
  }
}
