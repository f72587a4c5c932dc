import { createGate, type Gate } from '../base/effects/gate.js';
import { keyAlgorithm } from '../model/config/derived.js';
import { kubeconfigPath } from '../model/paths.js';
import { createKeySource } from '../model/pki/key-source.js';
import { createClusterPort } from '../ports/cluster/port.js';
import { createEtcdPort } from '../ports/etcd/port.js';
import { createStaticPodExecutor } from '../ports/executor/static-pods.js';
import type { HostPort } from '../ports/host/port.js';
import { createProcessExecutor } from '../ports/processes/executor.js';
import type { Outputs, PhaseContext, RunRequest } from './phase.js';
import { callersConnection, contextFor, type Session } from './session.js';
import type { Prepared } from './workflow.js';

/** Waits until static pods are healthy. It is given to the engine, since naming a failure's cause takes more than ports. */
export type WaitForPods = (context: PhaseContext, names: readonly string[]) => Promise<void>;

/** A run's context, and its twin that only reports what it would change. */
export interface Contexts {
  readonly live: PhaseContext;
  readonly verifying: PhaseContext;
}

export function createContexts(
  session: Session,
  request: RunRequest,
  prepared: Prepared,
  done: readonly string[],
  waitForPods: WaitForPods,
): Contexts {
  const { options } = session;
  const { history = 'none', takesOver = history === 'unfinished', clusterIsAbsent = false } = prepared;
  const config = deepFreeze(structuredClone(prepared.config));
  const outputs: Outputs = {};
  const algorithm = keyAlgorithm(config.cluster);
  const { keysAhead } = options;
  const keys = keysAhead?.algorithm === algorithm ? keysAhead : createKeySource(algorithm, session.gate.signal);
  // The verifying context has it too: a process that has died is started again, as a kubelet would start a pod.
  const processes =
    options.executor &&
    createProcessExecutor({
      host: session.host,
      gate: session.gate,
      config,
      options: options.executor,
      apiAt: (server) =>
        session.cluster.using({
          kubeconfig: kubeconfigPath('admin', options.kubeconfigDirectory),
          server,
          proxy: false,
        }),
    });

  function behind(gate: Gate, host: HostPort): PhaseContext {
    const connection = {
      timeout: config.node.timeouts.kubernetesAPICall,
      ...(callersConnection(options, host) ?? prepared.connection ?? { kubeconfig: kubeconfigPath('admin') }),
    };
    const cluster = createClusterPort({
      host,
      gate,
      connection,
      rehearsal: session.rehearsal ?? { objects: new Map(), isEmpty: clusterIsAbsent },
    });
    const waitUntilHealthy = (names: readonly string[]): Promise<void> => waitForPods(context, names);
    const timeout = config.node.timeouts.etcdAPICall;
    const etcd = createEtcdPort({ host, gate, cluster, settings: config.cluster, timeout });
    const context: PhaseContext = {
      ...contextFor({ ...gate, options, host, cluster, etcd }, config),
      executor: processes ?? createStaticPodExecutor({ host, config, report: gate.report, waitUntilHealthy }),
      stored: prepared.stored,
      request,
      history,
      takesOver,
      hasHeadStart: prepared.headStart !== undefined,
      done,
      keys,
      outputs,
    };
    return context;
  }

  const verifyingGate = createVerifyingGate(session);
  return {
    live: behind(session.gate, session.host),
    verifying: behind(verifyingGate, session.hostBehind(verifyingGate)),
  };
}

function createVerifyingGate(session: Session): Gate {
  const { clock, signal, report, uninterrupted } = session.gate;
  return createGate({
    dryRun: true,
    clock,
    signal,
    uninterrupted,
    emit(event) {
      if (event.kind === 'warning') report.warn(event.message, event);
      if (event.kind !== 'change' || event.action === 'run') return;
      const state = event.action === 'create' ? 'is missing' : 'is not as this config makes it';
      const hint = `It was left alone. To write it, run the phase ${session.phase} by itself.`;
      report.warn(`${event.target} ${state}`, { hint });
    },
  });
}

function deepFreeze<T>(value: T): T {
  if (typeof value === 'object' && value !== null) Object.values(Object.freeze(value)).forEach(deepFreeze);
  return value;
}
