import { existsSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { runCommand, tryCommand } from './command.js';
import { PREFIX } from './places.js';

export type Family = 'ipv4' | 'ipv6';

/** A host's place on the network. */
export interface Port {
  name: string;
  number: number;
  families: readonly Family[];
}

const NAMESPACES = '/run/netns';

/** The switch has a namespace of its own and no link to this machine's, so the network has no way out. */
const SWITCH = `${PREFIX}switch`;

/** The addresses of host number 2 to 254. */
export function addresses(number: number): Record<Family, string> {
  return { ipv4: `10.213.0.${number}`, ipv6: `fd00:213::${number}` };
}

/** Hosts need a default route to find their own address. This one leads nowhere. */
export const GATEWAY = addresses(1);

function namespace(name: string): string {
  return `${PREFIX}host-${name}`;
}

export function namespacePath(name: string): string {
  return `${NAMESPACES}/${namespace(name)}`;
}

/** A command line that runs on the switch, from where every host can be reached. */
export function onSwitch(...argv: string[]): string[] {
  return ['ip', 'netns', 'exec', SWITCH, ...argv];
}

/** The same at every boot, which keeps the other hosts' neighbour caches true. */
export function hardwareAddress(number: number): string {
  return `02:00:00:d5:00:${number.toString(16).padStart(2, '0')}`;
}

/** A CNI config that gives a host's pods a bridge, with addresses from these ranges. */
export function podNetworkConfig(cidrs: readonly string[]): string {
  const ipam = { type: 'host-local', ranges: cidrs.map((subnet) => [{ subnet }]) };
  const bridge = { type: 'bridge', bridge: 'cni0', isDefaultGateway: true, hairpinMode: true, ipam };
  return JSON.stringify({ cniVersion: '0.4.0', name: 'test', plugins: [bridge] });
}

function ip(inNamespace: string, commands: readonly string[]): Promise<string> {
  return runCommand(['ip', '-n', inNamespace, '-batch', '-'], { input: `${commands.join('\n')}\n` });
}

function addressCommand(family: Family, number: number, device: string): string {
  const address = addresses(number)[family];
  return family === 'ipv4'
    ? `address add ${address}/24 dev ${device}`
    : `address add ${address}/64 dev ${device} nodad`;
}

/** One switch, the hosts plugged into it, and the routes to their pods. */
export class Network {
  readonly #plugged = new Map<string, Port>();
  readonly #podRoutes = new Map<string, Port>();

  static async create(): Promise<Network> {
    await runCommand(['ip', 'netns', 'add', SWITCH]);
    await ip(SWITCH, [
      // A bridge would otherwise take its address from its ports, and change it as they come and go.
      'link add br0 address 02:00:00:d5:00:01 up type bridge',
      addressCommand('ipv4', 1, 'br0'),
      addressCommand('ipv6', 1, 'br0'),
    ]);
    return new Network();
  }

  /** Gives a host a fresh network stack, as a boot does. */
  async plug(port: Port): Promise<void> {
    const { name, number, families } = port;
    const mac = hardwareAddress(number);
    await runCommand(['ip', 'netns', 'add', namespace(name)]);
    await ip(SWITCH, [
      `link add host${number} up master br0 type veth peer eth0 address ${mac} netns ${namespace(name)}`,
    ]);
    await ip(namespace(name), [
      'link set lo up',
      'link set eth0 up',
      ...families.flatMap((family) => [
        addressCommand(family, number, 'eth0'),
        `route add default via ${GATEWAY[family]}`,
      ]),
    ]);
    this.#plugged.set(name, port);
    await this.#applyRoutes(port);
  }

  /** Adds a socket for a virtual machine's network card, and returns the name of that device. */
  async addTap({ number }: Port): Promise<string> {
    await ip(SWITCH, [`tuntap add host${number} mode tap`, `link set host${number} up master br0`]);
    return `host${number}`;
  }

  /** Pulls the cable first, so that the other hosts hear no goodbye. */
  async unplug({ name, number }: Port): Promise<void> {
    this.#plugged.delete(name);
    if (!existsSync(namespacePath(name))) return;
    await tryCommand(['ip', '-n', SWITCH, 'link', 'delete', `host${number}`]);
    await runCommand(['ip', 'netns', 'delete', namespace(name)]);
  }

  /** Routes these pod networks to `owner` from every other host, also from those that boot later. */
  async routePods(cidrs: readonly string[], owner: Port): Promise<void> {
    for (const cidr of cidrs) this.#podRoutes.set(cidr, owner);
    await Promise.all([...this.#plugged.values()].map((port) => this.#applyRoutes(port)));
  }

  async #applyRoutes(port: Port): Promise<void> {
    const commands = [...this.#podRoutes].flatMap(([cidr, owner]) => {
      const family = cidr.includes(':') ? 'ipv6' : 'ipv4';
      const applies = owner.number !== port.number && port.families.includes(family);
      return applies ? [`route replace ${cidr} via ${addresses(owner.number)[family]}`] : [];
    });
    if (commands.length > 0) await ip(namespace(port.name), commands);
  }
}

/** Removes the switch, the virtual machines that run on it, and every host's network stack. */
export async function removeNetwork(): Promise<void> {
  const { stdout } = await tryCommand(['ip', 'netns', 'pids', SWITCH]);
  for (const pid of stdout.match(/\d+/g) ?? []) await tryCommand(['sh', '-c', `kill -KILL ${pid}`]);
  for (const name of await readdir(NAMESPACES).catch(() => [])) {
    if (name.startsWith(PREFIX)) await runCommand(['ip', 'netns', 'delete', name]);
  }
}
