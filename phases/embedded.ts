import { mkdtemp } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Config } from '../lib/config/config.js';
import { requireStateDirectory } from '../lib/executor/process/prepare.js';
import { processFile } from '../lib/executor/process/record.js';
import { watchOver } from '../lib/executor/process/watchdog.js';
import type { InitResult } from '../lib/node/prepare-init.js';
import type { Phase } from '../lib/workflow/phase.js';
import { type RunOptions, run } from '../lib/workflow/run.js';
import { withSession } from '../lib/workflow/session.js';
import type { Workflow } from '../lib/workflow/workflow.js';
import { createUserKubeconfig } from './credentials/user.js';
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
  /** The temporary folder with its files. The logs are in `processes/` there. */
  readonly stateDirectory: string;
  /** The text of a kubeconfig for another user, who has only the rights that RBAC gives them. */
  kubeconfigFor(identity: { readonly user: string; readonly groups?: readonly string[] }): Promise<string>;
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
  const embedded = { ...workflow, phases: [...workflow.phases, defaultServiceAccount] };
  try {
    const executor = { kind: 'process', stateDirectory, binDirectory } as const;
    const { dryRun, phases, changes, ...result } = await run(embedded, { ...rest, executor });
    const kubeconfigFor: EmbeddedControlPlane['kubeconfigFor'] = ({ user, groups }) =>
      createUserKubeconfig({
        root: stateDirectory,
        config: configOf(result, rest.config),
        clientName: user,
        organizations: groups,
      });
    return { ...result, stateDirectory, kubeconfigFor, stop, [Symbol.asyncDispose]: stop };
  } catch (error) {
    await stop();
    throw error;
  }
}

/** All that signing for one more user needs to know. */
function configOf({ server, kubernetesVersion, nodeName }: InitResult, given?: Config): Config {
  const { hostname, port } = new URL(server);
  return {
    cluster: {
      kubernetesVersion,
      encryptionAlgorithm: 'ECDSA-P256',
      certificatesDir: given?.cluster?.certificatesDir,
      controlPlaneEndpoint: `${hostname}:${port || 443}`,
    },
    init: {
      nodeRegistration: { name: nodeName },
      localAPIEndpoint: { advertiseAddress: '127.0.0.1', bindPort: Number(port || 443) },
    },
  };
}
