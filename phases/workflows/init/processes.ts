import type { Reporter } from '../../../lib/base/effects/events.js';
import { TkadmError } from '../../../lib/base/errors/error.js';
import { releaseFor } from '../../../lib/base/versions/table.js';
import { withV } from '../../../lib/base/versions/version.js';
import type { Phase } from '../../../lib/engine/phase.js';
import type { PrepareContext, Prepared } from '../../../lib/engine/workflow.js';
import { DEFAULT_CERTIFICATES_DIR, DEFAULT_ETCD_DATA_DIR } from '../../../lib/model/config/cluster-defaults.js';
import type { Config } from '../../../lib/model/config/config.js';
import { mergeConfig } from '../../../lib/model/config/merge.js';
import type { Arg } from '../../../lib/model/config/resolved.js';
import { validateConfig } from '../../../lib/model/documents/validate.js';
import { findPrograms, programVersion } from '../../../lib/ports/processes/programs.js';
import {
  choosePorts,
  PROCESSES_DIRECTORY,
  requireStateDirectory,
  resetCommand,
  writePlane,
} from '../../../lib/ports/processes/record.js';
import { prepareInit } from './prepare.js';

const LOOPBACK = '127.0.0.1';
const LISTENERS = [
  'kube-apiserver',
  'kube-controller-manager',
  'kube-scheduler',
  'etcd',
  'etcd-peer',
  'etcd-metrics',
] as const;

type Ports = Record<(typeof LISTENERS)[number], number>;

type GivenArg = Pick<Arg, 'name'> & Partial<Arg>;

interface Versions {
  readonly kubernetes: string;
  readonly etcd?: string;
}

/** What a config may overrule. ECDSA keys take no time to make, and without nodes the addons would never run. */
const DEFAULTS: Config = {
  cluster: { encryptionAlgorithm: 'ECDSA-P256', dns: { disabled: true }, proxy: { disabled: true } },
  init: { nodeRegistration: { name: 'localhost' } },
};

/** Prepares as for init, with the versions of the programs at hand and free ports on loopback. */
export async function prepareProcesses(context: PrepareContext): Promise<Prepared> {
  const { given, host, report } = context;
  await requireStateDirectory(host);
  validateConfig(given);
  const versions = await findVersions(context);
  warnOfOverruled(given, versions, report);
  const { certificatesDir = DEFAULT_CERTIFICATES_DIR, etcd } = given.cluster ?? {};
  const plane = await choosePorts(host, LISTENERS, [certificatesDir, etcd?.local?.dataDir ?? DEFAULT_ETCD_DATA_DIR]);
  const merged = mergeConfig(mergeConfig(DEFAULTS, given), onLoopback(given, versions, plane.ports));
  const claimPorts: Phase = {
    name: 'claim-ports',
    summary: "Record this control plane's ports and folders",
    run: ({ host }) => writePlane(host, plane),
  };
  try {
    // The user's flags keep their places in each list, so the file's positions still hold.
    const prepared = await prepareInit({ ...context, given: { ...merged, source: given.source } });
    // It comes first, since reset finds everything else by that record.
    const first = { phase: claimPorts, before: context.workflow.phases[0]?.name };
    return { ...prepared, steps: [first, ...(prepared.steps ?? [])] };
  } catch (error) {
    if (!(error instanceof TkadmError && error.code === 'already-set-up')) throw error;
    // The usual hint names commands that act on the machine itself.
    const hint = `Use the config and the minor version of Kubernetes that it was made with. To start over and lose its data, run \`${resetCommand(host.locate('/'))}\`.`;
    throw new TkadmError({ ...error.toJSON(), hint });
  }
}

/** The programs that a run of these phases needs. The API server's version is that of the whole control plane. */
export function neededPrograms(given: Config, paths: readonly string[]): string[] {
  const controllers = ['controller-manager', 'scheduler'].filter((name) => paths.includes(`control-plane/${name}`));
  return [
    'kube-apiserver',
    ...controllers.map((name) => `kube-${name}`),
    ...(given.cluster?.etcd?.external ? [] : ['etcd']),
  ];
}

async function findVersions({ given, phases, host, options, report }: PrepareContext): Promise<Versions> {
  const names = neededPrograms(given, phases);
  const paths = await findPrograms(host, names, options.executor ?? {});
  const known = options.executor?.knownVersion;
  const versions = await Promise.all(
    paths.map((path, index) => (names[index] !== 'etcd' && known) || programVersion(host, path)),
  );
  const [api = ''] = versions;
  for (const [index, name] of names.entries()) {
    if (name !== 'etcd' && versions[index] !== api)
      report.warn(`kube-apiserver is ${api}, but ${name} is ${versions[index]}`);
  }
  return { kubernetes: withV(api), etcd: versions[names.indexOf('etcd')] };
}

function warnOfOverruled({ cluster, init }: Config, { kubernetes }: Versions, report: Reporter): void {
  const version = cluster?.kubernetesVersion;
  if (version && withV(version) !== kubernetes)
    report.warn(`The config asks for Kubernetes ${version}, but the programs are ${kubernetes}, so that is what runs`);
  const address = init?.localAPIEndpoint?.advertiseAddress;
  if (address && address !== LOOPBACK) report.warn(`Processes listen on ${LOOPBACK} only, and not on ${address}`);
  if (init?.patches?.directory)
    report.warn('Patches to static pods do not reach processes', { hint: 'Use extraArgs.' });
}

function onLoopback({ cluster = {}, init }: Config, versions: Versions, ports: Ports): Config {
  const url = (listener: keyof Ports, scheme = 'https'): string => `${scheme}://${LOOPBACK}:${ports[listener]}`;
  // With one copy of each there is nobody to elect, and a restart need not wait for the old lease to run out.
  const controller = (name: keyof Ports): Record<string, string> => ({
    'secure-port': `${ports[name]}`,
    'leader-elect': 'false',
  });
  const flexVolumes = releaseFor(versions.kubernetes).flexVolumeMount && {
    'flex-volume-plugin-dir': `${PROCESSES_DIRECTORY}/flex-volumes`,
  };
  const local = {
    imageTag: versions.etcd,
    ...withFlags(cluster.etcd?.local, {
      name: 'local',
      'listen-client-urls': url('etcd'),
      'advertise-client-urls': url('etcd'),
      'listen-peer-urls': url('etcd-peer'),
      'initial-advertise-peer-urls': url('etcd-peer'),
      'initial-cluster': `local=${url('etcd-peer')}`,
      'listen-metrics-urls': url('etcd-metrics', 'http'),
    }),
  };
  const bindPort = init?.localAPIEndpoint?.bindPort || ports['kube-apiserver'];
  return {
    init: { localAPIEndpoint: { advertiseAddress: LOOPBACK, bindPort } },
    cluster: {
      kubernetesVersion: versions.kubernetes,
      etcd: cluster.etcd?.external ? undefined : { local },
      // Kubernetes refuses a loopback address among the endpoints of a Service.
      apiServer: withFlags(cluster.apiServer, { 'bind-address': LOOPBACK, 'endpoint-reconciler-type': 'none' }),
      controllerManager: withFlags(cluster.controllerManager, {
        ...controller('kube-controller-manager'),
        ...flexVolumes,
      }),
      scheduler: withFlags(cluster.scheduler, controller('kube-scheduler')),
    },
  };
}

/** The user's flags, and after them those of ours that they do not set. */
export function withFlags(
  { extraArgs = [] }: { readonly extraArgs?: readonly GivenArg[] } = {},
  flags: Readonly<Record<string, string>>,
): { extraArgs: GivenArg[] } {
  const ours = Object.entries(flags).map(([name, value]) => ({ name, value }));
  return { extraArgs: [...extraArgs, ...ours.filter(({ name }) => !extraArgs.some((arg) => arg.name === name))] };
}
