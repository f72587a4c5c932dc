import { mkdtemp } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { localApiUrl } from '../lib/config/derived.js';
import { requireStateDirectory } from '../lib/executor/process/prepare.js';
import { processFile } from '../lib/executor/process/record.js';
import { watchOver } from '../lib/executor/process/watchdog.js';
import type { InitResult } from '../lib/node/prepare-init.js';
import type { Phase } from '../lib/workflow/phase.js';
import { type RunOptions, run } from '../lib/workflow/run.js';
import { withSession } from '../lib/workflow/session.js';
import type { Workflow } from '../lib/workflow/workflow.js';
import { init } from './init.js';

/** What {@link startControlPlane} takes. */
export interface ControlPlaneOptions extends Pick<RunOptions, 'config' | 'skip' | 'onEvent' | 'signal' | 'clock'> {
  /** Where programs are looked for before the PATH. */
  readonly binDirectory?: string;
  /** `init`, or a workflow made from it with phases and components of your own. */
  readonly workflow?: Workflow<InitResult>;
}

/** A running control plane. It ends with `stop()`, with the scope of an `await using`, or with this process. */
export interface EmbeddedControlPlane extends InitResult, AsyncDisposable {
  /** The URL of the API server. */
  readonly server: string;
  /** The temporary folder with its files. The logs are in `processes/` there. */
  readonly stateDirectory: string;
  /** Ends its processes and removes its folder. It may be called again. */
  stop(): Promise<void>;
}

const defaultServiceAccount: Phase = {
  name: 'wait-default-service-account',
  summary: 'Wait until the default namespace takes Pods',
  run: ({ cluster, config }) =>
    cluster.waitFor(
      { apiVersion: 'v1', kind: 'ServiceAccount', namespace: 'default', name: 'default' },
      {
        what: 'the default ServiceAccount',
        timeout: config.node.timeouts.kubernetesAPICall,
        until: (account) => account !== undefined || 'the controller manager has not made it yet',
      },
    ),
  when: async ({ host }) => (await host.stat(processFile('kube-controller-manager', 'pid'))) !== undefined,
};

/** Starts etcd, the API server, the controller manager and the scheduler on free loopback ports. It needs no root. */
export async function startControlPlane(options: ControlPlaneOptions = {}): Promise<EmbeddedControlPlane> {
  const { binDirectory, workflow = init, ...rest } = options;
  await withSession({ root: tmpdir() }, ({ host }) => requireStateDirectory(host));
  const stateDirectory = await mkdtemp(join(tmpdir(), 'tkadm-plane-'));
  const stop = await watchOver(stateDirectory);
  const embedded: Workflow<InitResult & { server: string }> = {
    ...workflow,
    phases: [...workflow.phases, defaultServiceAccount],
    result: async (context) => ({ ...(await workflow.result(context)), server: localApiUrl(context.config) }),
  };
  try {
    const executor = { kind: 'process', stateDirectory, binDirectory } as const;
    const { dryRun, phases, changes, ...result } = await run(embedded, { ...rest, executor });
    return { ...result, stateDirectory, stop, [Symbol.asyncDispose]: stop };
  } catch (error) {
    await stop();
    throw error;
  }
}
