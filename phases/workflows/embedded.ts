import { mkdtemp } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { resolve } from 'node:path';
import { TkadmError } from '../../lib/base/errors/error.js';
import { chartCourse } from '../../lib/engine/course.js';
import { withSession } from '../../lib/engine/session.js';
import type { Workflow } from '../../lib/engine/workflow.js';
import type { Config } from '../../lib/model/config/config.js';
import { createUserKubeconfig } from '../../lib/operations/certificates/user.js';
import { holdingPorts } from '../../lib/ports/processes/held-ports.js';
import { requireStateDirectory } from '../../lib/ports/processes/record.js';
import { watchOver } from '../../lib/ports/processes/watchdog.js';
import { embeddedConfig } from './embedding/config.js';
import { locatePrograms } from './embedding/programs.js';
import { readOption } from './embedding/read.js';
import { prepareWebhookServer } from './embedding/webhooks.js';
import { controllerPhases, embeddedWorkflow } from './embedding/workflow.js';
import type { InitResult } from './init/prepare.js';
import { neededPrograms } from './init/processes.js';
import { init } from './init.js';
import { type RunOptions, run } from './run/run.js';

/** What {@link startControlPlane} takes. */
export interface ControlPlaneOptions extends Pick<RunOptions, 'config' | 'skip' | 'onEvent' | 'signal' | 'clock'> {
  /**
   * The Kubernetes to run, such as `1.34.3` or `1.34`. Its programs are downloaded and checked, unless the cache or
   * `KUBEBUILDER_ASSETS` has them. Without it, programs that are on this machine run.
   */
  readonly version?: string;
  /** Where the programs of `version` come from, and where they are kept. */
  readonly download?: {
    /** A URL that serves each official `https://HOST/PATH` as `HOST/PATH` beneath it. `TKADM_MIRROR` by default. */
    readonly mirror?: string;
    /** By default `tkadm` in the user's cache folder, such as `~/.cache/tkadm`. */
    readonly cacheDirectory?: string;
  };
  /** Where programs are looked for before `KUBEBUILDER_ASSETS` and the PATH. It cannot go with `version`. */
  readonly binDirectory?: string;
  /** False runs only etcd and the API server, as envtest does. Nothing then collects garbage or makes Pods. */
  readonly controllers?: boolean;
  /** Files or folders whose CustomResourceDefinitions are installed and awaited. Other kinds in them are ignored. */
  readonly crds?: string | URL | readonly (string | URL)[];
  /**
   * Files or folders whose admission webhook configurations are installed. They, and the conversion webhooks of
   * `crds`, lead to the port in the result's `webhooks`. For conversion alone, give an empty list.
   */
  readonly webhooks?: string | URL | readonly (string | URL)[];
  /** `init`, or a workflow made from it with phases and components of your own. */
  readonly workflow?: Workflow<InitResult>;
}

/** A running control plane. It ends with `stop()`, with the scope of an `await using`, or with this process. */
export interface EmbeddedControlPlane extends InitResult, AsyncDisposable {
  /** The temporary folder with its files. The logs are in `processes/` there. */
  readonly stateDirectory: string;
  /** With the option `webhooks`, how your server must listen. `https.createServer` takes it as it is. */
  readonly webhooks?: {
    readonly host: string;
    readonly port: number;
    /** The server's certificate, in PEM. */
    readonly cert: string;
    /** Its private key, in PEM. */
    readonly key: string;
    /** The CA that signed it, in PEM. */
    readonly ca: string;
    /** A folder with the three as `tls.crt`, `tls.key` and `ca.crt`, for controller-runtime's `CertDir`. */
    readonly certificateDirectory: string;
  };
  /** The text of a kubeconfig for another user, who has only the rights that RBAC gives them. */
  kubeconfigFor(identity: { readonly user: string; readonly groups?: readonly string[] }): Promise<string>;
  /** Ends its processes and removes its folder. It may be called again. */
  stop(): Promise<void>;
}

/** Starts a control plane that calls your webhooks. The result's `webhooks` says where to serve them. */
export function startControlPlane(
  options: ControlPlaneOptions & Required<Pick<ControlPlaneOptions, 'webhooks'>>,
): Promise<Required<Pick<EmbeddedControlPlane, 'webhooks'>> & EmbeddedControlPlane>;
/** Starts etcd, the API server, the controller manager and the scheduler on free loopback ports. It needs no root. */
export function startControlPlane(options?: ControlPlaneOptions): Promise<EmbeddedControlPlane>;
export async function startControlPlane(options: ControlPlaneOptions = {}): Promise<EmbeddedControlPlane> {
  const { workflow = init, controllers = true, onEvent, signal, clock } = options;
  const config = embeddedConfig(options.config ?? {}, controllers);
  const skip = [...(options.skip ?? []), ...(controllers ? [] : controllerPhases(workflow))];
  // What can be wrong with the options shows before anything is downloaded or started.
  const { definitions, programs } = await withSession({ signal }, async ({ host }) => {
    await withSession({ root: tmpdir() }, (temporary) => requireStateDirectory(temporary.host));
    const { paths } = chartCourse(embeddedWorkflow(workflow, { controllers }), { config, skip });
    return {
      definitions: {
        crds: await readOption(host, 'crds', options.crds),
        webhooks: await readOption(host, 'webhooks', options.webhooks),
      },
      programs: await locatePrograms(host, neededPrograms(config, paths), options),
    };
  });
  const stateDirectory = await mkdtemp(resolve(tmpdir(), 'tkadm-plane-'));
  const removeAll = await watchOver(stateDirectory);
  const { host, release } = holdingPorts();
  const stop = (): Promise<void> => removeAll().finally(release);
  try {
    const session = { host, signal, clock };
    const webhooks =
      options.webhooks === undefined
        ? undefined
        : await withSession({ ...session, root: stateDirectory }, prepareWebhookServer);
    const embedded = embeddedWorkflow(workflow, { controllers, ...definitions, server: webhooks });
    const executor = { kind: 'process', stateDirectory, ...programs } as const;
    const { dryRun, phases, changes, ...result } = await run(embedded, { ...session, onEvent, config, skip, executor });
    const kubeconfigFor: EmbeddedControlPlane['kubeconfigFor'] = ({ user, groups }) =>
      createUserKubeconfig({
        root: stateDirectory,
        config: configOf(result, config),
        clientName: user,
        organizations: groups,
      });
    return { ...result, stateDirectory, webhooks, kubeconfigFor, stop, [Symbol.asyncDispose]: stop };
  } catch (error) {
    await stop();
    if (!(error instanceof TkadmError && error.hint?.includes(stateDirectory))) throw error;
    const hint = 'Its logs were removed with it. `run(init, { executor })` keeps them in its `stateDirectory`.';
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
