import { rename } from 'node:fs/promises';
import { join } from 'node:path';
import { allFinished } from './command.js';
import { TestHost } from './host.js';
import { cached } from './install/cache.js';
import { IMAGE_FORMAT } from './install/images.js';
import { installPrograms } from './install/programs.js';
import { type HostsLock, lockHosts } from './lock.js';
import { type MachineOptions, VirtualMachine } from './machine.js';
import { addresses, type Family, Network } from './network.js';
import { cachePath } from './places.js';
import { KUBERNETES_VERSION } from './support.js';

export interface UpOptions {
  /** Of the kubelet, kubeadm, kubectl and images, without the "v". */
  version?: string;
  /** The kinds of address that the hosts have; both by default. */
  families?: readonly Family[];
  /** Whether containerd already holds the version's images, as it does by default. */
  images?: boolean;
}

/** The test hosts of this machine, on their closed network. One lab is open at a time. */
export class Lab {
  readonly #lock: HostsLock;
  readonly #network: Network;
  readonly #hosts: TestHost[] = [];
  readonly machines: VirtualMachine[] = [];
  #closed = false;

  private constructor(lock: HostsLock, network: Network) {
    this.#lock = lock;
    this.#network = network;
  }

  /** Installs what is missing, and waits until no other lab is open. */
  static async open(): Promise<Lab> {
    await installPrograms([KUBERNETES_VERSION], { hosts: true });
    const lock = await lockHosts();
    try {
      return new Lab(lock, await Network.create());
    } catch (error) {
      await lock.release();
      throw error;
    }
  }

  /** The hosts that have not been destroyed. */
  get hosts(): TestHost[] {
    return this.#hosts.filter((host) => host.state !== 'destroyed');
  }

  /** Boots hosts, all at once. Host number N (2 to 254) has the addresses 10.213.0.N and fd00:213::N. */
  async up<Name extends string>(
    numbers: Record<Name, number>,
    { version = KUBERNETES_VERSION, families = ['ipv4', 'ipv6'], images = true }: UpOptions = {},
  ): Promise<Record<Name, TestHost>> {
    const imageStore = images ? await this.#imageStore(version) : undefined;
    const hosts = Object.entries<number>(numbers).map(([name, number]) => this.#add(name, number, families));
    await allFinished(hosts.map((host) => host.install(version, imageStore)));
    return Object.fromEntries(hosts.map((host) => [host.name, host])) as Record<Name, TestHost>;
  }

  /** Boots a virtual machine, with the address 10.213.0.N. It lasts until the lab closes. */
  async upMachine(name: string, number: number, options: MachineOptions = {}): Promise<VirtualMachine> {
    this.#requireFree(name, number);
    const machine = new VirtualMachine({ name, number, families: ['ipv4'] }, this.#network);
    this.machines.push(machine);
    await machine.install(options);
    return machine;
  }

  /** Removes every host and lets the next lab open. */
  close(): Promise<void> {
    this.#closed = true;
    return this.#lock.release();
  }

  /** Leaves the hosts running after this process ends. */
  keep(): Promise<void> {
    return this.#lock.keep();
  }

  #requireFree(name: string, number: number): void {
    if (this.#closed) throw new Error('The lab is closed');
    if (!/^[a-z0-9][a-z0-9.-]*$/i.test(name)) throw new Error(`"${name}" is not a host name`);
    if (!Number.isInteger(number) || number < 2 || number > 254)
      throw new Error(`${name} needs a number from 2 to 254`);
    const rival = [...this.hosts, ...this.machines].find(
      (host) => host.name === name || host.ipv4 === addresses(number).ipv4,
    );
    if (rival) throw new Error(`${name} would have the name or address of the host ${rival.name} (${rival.ipv4})`);
  }

  #add(name: string, number: number, families: readonly Family[]): TestHost {
    this.#requireFree(name, number);
    const host = new TestHost({ name, number, families }, this.#network);
    this.#hosts.push(host);
    return host;
  }

  /** A /var/lib/containerd with one version's images. Importing them is slow, so it is done once, on a spare host. */
  #imageStore(version: string): Promise<string> {
    return cached(cachePath(`containerd-${version}-format${IMAGE_FORMAT}`), async (target) => {
      // Number 0 is no test's, and without addresses it disturbs none.
      const host = new TestHost({ name: `images-${version}`, number: 0, families: [] }, this.#network);
      try {
        await host.install(version);
        await host.use(version);
        await host.run(['systemctl', 'stop', 'containerd']);
        await rename(join(host.rootDirectory, 'var/lib/containerd'), target);
      } finally {
        await host.destroy();
      }
    });
  }
}
