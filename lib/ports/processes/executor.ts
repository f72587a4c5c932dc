import { createHash } from 'node:crypto';
import type { Gate } from '../../base/effects/gate.js';
import { together } from '../../base/effects/together.js';
import { TkadmError } from '../../base/errors/error.js';
import { stopwatch } from '../../base/time/clock.js';
import { checkComponentName, type HealthEndpoint } from '../../model/components/component.js';
import type { ResolvedConfig } from '../../model/config/resolved.js';
import type { ClusterPort } from '../cluster/port.js';
import { cannotStart, RUN_AGAIN } from '../executor/blame.js';
import { type Health, healthProbe } from '../executor/health.js';
import { verdictOf } from '../executor/log-lines.js';
import type { Executor, ProcessExecutorOptions } from '../executor/port.js';
import type { HostPort } from '../host/port.js';
import { launchOf } from './command.js';
import { isRunning, launch, stop } from './lifetime.js';
import { findPrograms } from './programs.js';
import { claim, PROCESSES_DIRECTORY, processFile, readProcess, writeProcess } from './record.js';

interface Parts {
  /** Rooted at the state directory. */
  readonly host: HostPort;
  readonly gate: Gate;
  readonly config: ResolvedConfig;
  readonly options: ProcessExecutorOptions;
  /** The API server at an address, with the administrator's credentials. */
  apiAt(server: string): ClusterPort;
}

/** Nothing restarts a process that gives up on the API, so all others start only once these are healthy. */
export const SERVERS: readonly string[] = ['etcd', 'kube-apiserver'];

const PROBE_INTERVAL = 50;
/** Looking whether a process runs takes a shell, and so takes time from the programs that are starting. */
const LOOK_INTERVAL = 500;

/** Runs components as processes that outlive the run. */
export function createProcessExecutor(parts: Parts): Executor {
  const { host, gate, config, options } = parts;
  let lastClaim: Promise<unknown> = Promise.resolve();

  return {
    kind: 'process',
    async ensure(component): Promise<boolean> {
      const { name, health } = checkComponentName(component);
      const [program = ''] = await findPrograms(host, [component.program], options);
      const wanted = await launchOf(host, config, component, program);
      // The image's tag is the program's version, so a program that was updated in place starts again.
      const digest = createHash('sha256')
        .update(JSON.stringify([wanted, component.image]))
        .digest('hex');
      if ((await readProcess(host, name))?.digest === digest && (await isRunning(host, name))) return false;
      await stop(host, gate, name);
      if (!SERVERS.includes(name)) await waitForProcesses(parts, SERVERS);
      await writeProcess(host, name, { digest, health });
      const texts = (): { before: string; after: string } => ({ before: '', after: `${wanted.argv.join('\n  ')}\n` });
      await gate.change({ port: 'executor', action: 'run', target: `start ${name}`, texts }, () =>
        launch(host, name, wanted),
      );
      return true;
    },
    async remove(name): Promise<boolean> {
      checkComponentName({ name });
      await stop(host, gate, name);
      await host.remove(processFile(name, 'json'));
      return host.remove(processFile(name, 'pid'));
    },
    async waitUntilHealthy(names): Promise<void> {
      if (await waitForProcesses(parts, names)) return;
      throw new TkadmError({
        code: 'not-started',
        message: `No process of ${names.join(' or ')} was started in ${host.locate('/')}`,
        hint: 'Run the phase that starts it first.',
      });
    },
    port({ name }): Promise<number> {
      const claimed = lastClaim.then(async () => Number((await claim(host, [name]))[name]));
      lastClaim = claimed.catch(() => {});
      return claimed;
    },
  };
}

/** Returns whether there was any to wait for: one whose phase was skipped has no record. */
async function waitForProcesses(parts: Parts, names: readonly string[]): Promise<boolean> {
  const { host, gate, config } = parts;
  const records = await Promise.all(names.map(async (name) => ({ name, record: await readProcess(host, name) })));
  const processes = records.flatMap(({ name, record }) =>
    record ? [{ name, probe: probeOf(parts, record.health) }] : [],
  );
  if (processes.length === 0) return false;
  let sinceLook = stopwatch(gate.clock);
  await host.waitFor({
    interval: PROBE_INTERVAL,
    what: processes.length === 1 ? `${processes[0]?.name}` : 'the control plane',
    timeout: config.node.timeouts.controlPlaneComponentHealthCheck,
    hint: `Read the logs in ${host.locate(PROCESSES_DIRECTORY)}, and run the same command again.`,
    async check(signal): Promise<Health> {
      let obstacle: string | undefined;
      for (const { name, probe } of processes) {
        const health = await probe(signal);
        if (health === true) continue;
        obstacle = processes.length === 1 ? health : `${name}: ${health}`;
        break;
      }
      // Also when all look healthy: an answer may be from whatever has taken a port.
      if (obstacle === undefined || sinceLook() >= LOOK_INTERVAL) {
        await requireRunning(
          parts,
          processes.map(({ name }) => name),
        );
        sinceLook = stopwatch(gate.clock);
      }
      return obstacle ?? true;
    },
  });
  return true;
}

async function requireRunning(parts: Parts, names: readonly string[]): Promise<void> {
  const running = await together(names.map((name) => isRunning(parts.host, name)));
  const ended = names.find((_, index) => !running[index]);
  if (ended) throw await whyEnded(parts, ended);
}

function probeOf({ host, apiAt }: Parts, health?: HealthEndpoint): (signal: AbortSignal) => Promise<Health> {
  if (!health) return async () => true;
  const { url } = health;
  const api = health.needsCredentials ? apiAt(new URL(url).origin) : undefined;
  return healthProbe(
    (signal) =>
      api?.probe(new URL(url).pathname, signal) ??
      host.http.request({ url, proxy: false, tls: { insecure: true }, signal }),
  );
}

async function whyEnded({ host, config }: Parts, name: string): Promise<TkadmError> {
  const log = processFile(name, 'log');
  const verdict = verdictOf(((await host.readText(log)) ?? '').split('\n'));
  const error = await cannotStart(host, config, name, verdict);
  // There is no container to mount a file into.
  const step =
    verdict.kind === 'missing-file' ? `Create ${verdict.subject} or correct the path, ${RUN_AGAIN}` : error.hint;
  return new TkadmError({ ...error.toJSON(), hint: `${step} Its log is ${host.locate(log)}.` });
}
