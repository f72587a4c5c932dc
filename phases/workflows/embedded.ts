import { mkdtemp } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { resolve } from 'node:path';
import { TkadmError } from '../../lib/base/errors/error.js';
import type { Phase } from '../../lib/engine/phase.js';
import { withSession } from '../../lib/engine/session.js';
import type { Workflow } from '../../lib/engine/workflow.js';
import type { Config } from '../../lib/model/config/config.js';
import { createUserKubeconfig } from '../../lib/operations/certificates/user.js';
import { requireStateDirectory } from '../../lib/ports/processes/record.js';
import { watchOver } from '../../lib/ports/processes/watchdog.js';
import type { InitResult } from './init/prepare.js';
import { init } from './init.js';
import { type RunOptions, run } from './run/run.js';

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

/** Pods are refused without it, and the controller manager takes seconds to get there. */
const defaultServiceAccount: Phase = {
  name: 'default-service-account',
  summary: 'Have the default namespace take Pods',
  async run({ cluster }): Promise<void> {
    const metadata = { name: 'default' };
    await cluster.ensure({ apiVersion: 'v1', kind: 'Namespace', metadata }, { policy: 'create' });
    const account = { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { ...metadata, namespace: 'default' } };
    await cluster.ensure(account, { policy: 'create' });
  },
};

/** Starts etcd, the API server, the controller manager and the scheduler on free loopback ports. It needs no root. */
export async function startControlPlane(options: ControlPlaneOptions = {}): Promise<EmbeddedControlPlane> {
  const { binDirectory, workflow = init, ...rest } = options;
  await withSession({ root: tmpdir() }, ({ host }) => requireStateDirectory(host));
  const stateDirectory = await mkdtemp(resolve(tmpdir(), 'tkadm-plane-'));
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
    if (!(error instanceof TkadmError && error.hint?.includes(stateDirectory))) throw error;
    const hint = 'Its logs were removed with it. `tkadm init --executor process --state-dir DIR` keeps them.';
    throw new TkadmError({ ...error.toJSON(), cause: error.cause, hint });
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
