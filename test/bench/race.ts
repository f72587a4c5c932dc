// One tool's turn at one piece of work: its commands, under a stopwatch.

import type { PhaseRecord } from '../../lib/index.js';
import { allFinished, succeeded } from '../hosts/command.js';
import { eventually } from '../hosts/eventually.js';
import type { TestHost } from '../hosts/host.js';

export const TOOLS = ['kubeadm', 'tkadm'] as const;
export type Tool = (typeof TOOLS)[number];

/** What one turn took. */
export interface Lap {
  seconds: number;
  /** Joins that exited with an error. */
  failures: number;
  /** Seconds for each top-level phase, by the command's label. Only tkadm reports them. */
  phases: Record<string, Record<string, number>[]>;
}

const TEN_MINUTES = 600_000;

export class Race {
  readonly tool: Tool;
  readonly #phases: Lap['phases'] = {};
  #failures = 0;
  #started = performance.now();
  #finished = this.#started;

  constructor(tool: Tool) {
    this.tool = tool;
  }

  /** What came before was preparation, and does not count. */
  async start(hosts: readonly TestHost[]): Promise<void> {
    if (this.tool === 'kubeadm') await allFinished(hosts.map((host) => host.installKubeadmDropIn()));
    this.#started = performance.now();
  }

  /** Runs a command that must succeed, and returns what it printed for the user to join with. */
  async command(label: string, host: TestHost, args: readonly string[]): Promise<string> {
    const format = this.tool === 'tkadm' ? ['-o=json'] : [];
    const outcome = await host.exec([this.tool, ...args, ...format], { timeout: TEN_MINUTES });
    this.#finished = performance.now();
    const { stdout, seconds } = succeeded(outcome, `On ${host.name}, ${this.tool} ${args[0]}`);
    if (this.tool === 'kubeadm') return stdout;
    const result = JSON.parse(stdout);
    this.#phases[label] = [...(this.#phases[label] ?? []), topLevel(result.phases, seconds)];
    return `${result.joinCommand}\n${result.controlPlaneJoinCommand}`;
  }

  /** Joins hosts at once. The stopwatch runs until their Nodes exist, which kubeadm's join does not wait for. */
  async join(controlPlane: TestHost, joins: readonly { host: TestHost; args: readonly string[] }[]): Promise<void> {
    const attempt = ({ host, args }: (typeof joins)[number]): Promise<string[]> =>
      this.command(args.includes('--control-plane') ? 'join --control-plane' : 'join', host, args).then(
        () => [host.name],
        (error: Error) => {
          console.error(error.message);
          this.#failures += 1;
          return [];
        },
      );
    const joined = (await allFinished(joins.map(attempt))).flat();
    await eventually(
      () => {
        // Set first, so that neither tool pays for the kubectl that finds them.
        this.#finished = performance.now();
        return controlPlane.kubectl('get', 'nodes', ...joined);
      },
      { what: 'the Nodes', interval: 50 },
    );
  }

  lap(): Lap {
    return { seconds: (this.#finished - this.#started) / 1000, failures: this.#failures, phases: this.#phases };
  }
}

function topLevel(records: readonly PhaseRecord[], total: number): Record<string, number> {
  const phases = records.filter(({ path }) => !path.includes('/'));
  const inPhases = phases.reduce((sum, { milliseconds }) => sum + milliseconds / 1000, 0);
  return {
    '(start and prepare)': total - inPhases,
    ...Object.fromEntries(phases.map(({ path, milliseconds }) => [path, milliseconds / 1000])),
  };
}
