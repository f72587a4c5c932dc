import type { Config } from '../../lib/index.js';
import { duration, type Flag, type FlagValues, list, pairs, text, toggle } from '../frame/flags.js';
import { shared, sharedFlags } from '../frame/shared-flags.js';
import { binDirFlag, executorFlags } from './executor-flags.js';

function extraArgs(component: string, field: string): ReturnType<typeof pairs> {
  const deprecated = `Set ${field}.extraArgs in the ClusterConfiguration instead.`;
  return pairs(`More flags for ${component}, as name=value`, { deprecated, hidden: true, phases: ['control-plane'] });
}

const CLUSTER_PHASES = [
  'upload-config',
  'upload-certs',
  'mark-control-plane',
  'bootstrap-token',
  'addon',
  'show-join-command',
];

export const initFlags = {
  ...shared('apiserver-advertise-address', 'apiserver-bind-port', 'cert-dir', 'config', 'cri-socket', 'dry-run'),
  ...shared('feature-gates', 'ignore-preflight-errors', 'image-repository', 'kubernetes-version', 'node-name'),
  ...shared('output', 'patches', 'skip-phases'),
  ...executorFlags,
  ...binDirFlag,
  'apiserver-cert-extra-sans': list("More DNS names and IP addresses for the API server's certificate"),
  'certificate-key': text('The key that encrypts the uploaded certificates: 32 bytes in hex', { default: 'a new one' }),
  'certificate-key-file': text('A file that holds the certificate key'),
  'control-plane-endpoint': text('The address that all control planes share, as host or host:port'),
  'pod-network-cidr': text('The range of pod addresses; with it, each node is given a part'),
  'service-cidr': text('The range of Service addresses', { default: '10.96.0.0/12' }),
  'service-dns-domain': text('The DNS domain of Services', { default: 'cluster.local' }),
  'skip-certificate-key-print': toggle('Keep the certificate key out of the output'),
  'skip-token-print': toggle('Keep the bootstrap token out of the output'),
  token: text('The token that nodes join with, such as abcdef.0123456789abcdef', { default: 'a new one' }),
  'token-ttl': duration('How long the token lasts; 0 is for ever', { default: '24h' }),
  'upload-certs': toggle('Store the shared certificates in the cluster, encrypted, for other control planes'),
  'apiserver-extra-args': extraArgs('the API server', 'apiServer'),
  'controller-manager-extra-args': extraArgs('the controller manager', 'controllerManager'),
  'scheduler-extra-args': extraArgs('the scheduler', 'scheduler'),
  kubeconfig: { ...sharedFlags.kubeconfig, phases: CLUSTER_PHASES },
  'kubeconfig-dir': text('The folder for kubeconfig files', { default: '/etc/kubernetes', phases: ['kubeconfig'] }),
  'print-manifest': toggle("Print the addon's objects as YAML, and install nothing", {
    phases: ['addon/coredns', 'addon/kube-proxy'],
  }),
} satisfies Record<string, Flag>;

/** What init's flags say, as a config. */
export function initOverrides(flags: FlagValues<typeof initFlags>): Config {
  return {
    cluster: {
      kubernetesVersion: flags['kubernetes-version'],
      controlPlaneEndpoint: flags['control-plane-endpoint'],
      certificatesDir: flags['cert-dir'],
      imageRepository: flags['image-repository'],
      featureGates: flags['feature-gates'],
      networking: {
        podSubnet: flags['pod-network-cidr'],
        serviceSubnet: flags['service-cidr'],
        dnsDomain: flags['service-dns-domain'],
      },
      apiServer: { certSANs: flags['apiserver-cert-extra-sans'], extraArgs: flags['apiserver-extra-args'] },
      controllerManager: { extraArgs: flags['controller-manager-extra-args'] },
      scheduler: { extraArgs: flags['scheduler-extra-args'] },
    },
    init: {
      ...newNodeOverrides(flags),
      bootstrapTokens: [{ token: flags.token, ttl: flags['token-ttl'] }],
      certificateKey: flags['certificate-key'],
      localAPIEndpoint: endpointOverrides(flags),
    },
  };
}

type NodeFlags = FlagValues<Omit<typeof sharedFlags, 'output'>>;
type Init = NonNullable<Config['init']>;

/** The fields that init and join have in common. */
export function newNodeOverrides(
  flags: NodeFlags,
): Pick<Init, 'dryRun' | 'nodeRegistration' | 'patches' | 'skipPhases'> {
  return {
    dryRun: flags['dry-run'],
    skipPhases: flags['skip-phases'],
    patches: { directory: flags.patches },
    nodeRegistration: {
      name: flags['node-name'],
      criSocket: flags['cri-socket'],
      ignorePreflightErrors: flags['ignore-preflight-errors'],
    },
  };
}

export function endpointOverrides(flags: NodeFlags): Init['localAPIEndpoint'] {
  return { advertiseAddress: flags['apiserver-advertise-address'], bindPort: flags['apiserver-bind-port'] };
}
