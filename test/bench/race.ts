// One runner's turn at a contest, with its stopwatch.

import { setTimeout as sleep } from 'node:timers/promises';
import type { PhaseRecord } from '../../lib/index.js';
import { allFinished, succeeded } from '../hosts/command.js';
import { eventually } from '../hosts/eventually.js';
import type { TestHost } from '../hosts/host.js';
import { useExecutable } from './executable.js';

/** The rival is kubeadm, unless a contest names another. The other two are tkadm, as it can be installed. */
export const RUNNERS = ['rival', 'package', 'executable'] as const;
export type Runner = (typeof RUNNERS)[number];

/** What one turn took. */
export interface Lap {
  seconds: number;
  /** Joins that exited with an error. */
  failures: number;
  /** Seconds for each top-level phase, by the command's label. Only tkadm reports them. */
  phases: Record<string, Record<string, number>[]>;
}

const HALF_AN_HOUR = 1_800_000;
/** A host's kubelet is still starting when the host is up. */
const SETTLING = 1_000;

export class Race {
  readonly runner: Runner;
  readonly #phases: Lap['phases'] = {};
  #failures = 0;
  #started = performance.now();
  #finished = this.#started;

  constructor(runner: Runner) {
    this.runner = runner;
  }

  get isRival(): boolean {
    return this.runner === 'rival';
  }

  /** Installs the runner's program. What came before was preparation, and does not count. */
  async start(hosts: readonly TestHost[]): Promise<void> {
    if (this.isRival) await allFinished(hosts.map((host) => host.installKubeadmDropIn()));
    if (this.runner === 'executable') await allFinished(hosts.map(useExecutable));
    await sleep(SETTLING);
    this.#started = performance.now();
  }

  /** Runs a program that must succeed, and returns what it printed. */
  async run(host: TestHost, argv: readonly string[]): Promise<{ stdout: string; seconds: number }> {
    const outcome = await host.exec(argv, { timeout: HALF_AN_HOUR });
    this.#finished = performance.now();
    return succeeded(outcome, `On ${host.name}, ${argv.slice(0, 2).join(' ')}`);
  }

  /** Runs kubeadm or tkadm, and returns what it printed for the user to join with. */
  async command(label: string, host: TestHost, args: readonly string[]): Promise<string> {
    if (this.isRival) return (await this.run(host, ['kubeadm', ...args])).stdout;
    const { stdout, seconds } = await this.run(host, ['tkadm', ...args, '-o=json']);
    const result = JSON.parse(stdout);
    this.#notePhases(label, result.phases, seconds);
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
        // Set first, so that no runner pays for the kubectl that finds them.
        this.#finished = performance.now();
        return controlPlane.kubectl('get', 'nodes', ...joined);
      },
      { what: 'the Nodes', interval: 50 },
    );
  }

  /** Takes the time of work that had a stopwatch of its own. */
  record(seconds: number): void {
    this.#finished = this.#started + seconds * 1000;
  }

  lap(): Lap {
    return { seconds: (this.#finished - this.#started) / 1000, failures: this.#failures, phases: this.#phases };
  }

  #notePhases(label: string, records: readonly PhaseRecord[], total: number): void {
    const phases = records.filter(({ path }) => !path.includes('/'));
    const inPhases = phases.reduce((sum, { milliseconds }) => sum + milliseconds / 1000, 0);
    const seconds = Object.fromEntries(phases.map(({ path, milliseconds }) => [path, milliseconds / 1000]));
    this.#phases[label] = [...(this.#phases[label] ?? []), { '(start and prepare)': total - inPhases, ...seconds }];
  }
}
