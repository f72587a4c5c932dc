import type { Config } from '../../lib/index.js';
import { type FlagValues, list, text, toggle } from '../frame/flags.js';
import { shared } from '../frame/shared-flags.js';
import { endpointOverrides, newNodeOverrides } from './init-flags.js';

export const joinFlags = {
  ...shared('apiserver-advertise-address', 'apiserver-bind-port', 'config', 'cri-socket', 'dry-run'),
  ...shared('ignore-preflight-errors', 'node-name', 'output', 'patches', 'skip-phases'),
  'certificate-key': text('The key to the certificates that init uploaded'),
  'control-plane': toggle('Join as a control plane, not as a worker'),
  'discovery-file': text('A kubeconfig, by path or HTTPS URL, that says where the cluster is and which CA it has'),
  'discovery-token': text("The token that checks the cluster's signature", { default: '--token' }),
  'discovery-token-ca-cert-hash': list("Pins of the cluster's CA, as sha256:HEX; one must match"),
  'discovery-token-unsafe-skip-ca-verification': toggle(
    'Do without a pin: any holder of the token can pose as the cluster',
  ),
  'tls-bootstrap-token': text('The token with which the kubelet asks for its certificate', { default: '--token' }),
  token: text('The bootstrap token, for both discovery and the kubelet'),
};

type JoinFlags = FlagValues<typeof joinFlags>;

/** The flags that mean nothing to a worker. */
export const CONTROL_PLANE_FLAGS = ['apiserver-advertise-address', 'apiserver-bind-port', 'certificate-key'] as const;

/** What join's flags and its address say, as a config. */
export function joinOverrides(flags: JoinFlags, endpoint: string | undefined, file: Config): Config {
  const kubeConfigPath = flags['discovery-file'];
  const isByFile = (kubeConfigPath ?? file.join?.discovery?.file) !== undefined && endpoint === undefined;
  const bootstrapToken = {
    apiServerEndpoint: endpoint,
    token: flags['discovery-token'] ?? flags.token,
    caCertHashes: flags['discovery-token-ca-cert-hash'],
    unsafeSkipCAVerification: flags['discovery-token-unsafe-skip-ca-verification'],
  };
  return {
    join: {
      ...newNodeOverrides(flags),
      controlPlane: { certificateKey: flags['certificate-key'], localAPIEndpoint: endpointOverrides(flags) },
      discovery: {
        bootstrapToken: isByFile ? undefined : bootstrapToken,
        file: { kubeConfigPath },
        tlsBootstrapToken: flags['tls-bootstrap-token'] ?? flags.token,
      },
    },
  };
}
