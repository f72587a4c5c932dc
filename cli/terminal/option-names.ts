// The library's texts name "the option `dryRun`" or "the config field `criSocket`". A command shows its own flag in that place.

import type { ErrorCode } from '../../lib/index.js';

/** By option or field, the flag that sets it. */
export const FLAGS_OF_OPTIONS: Readonly<Record<string, string>> = {
  abort: 'abort',
  advertiseAddress: 'apiserver-advertise-address',
  allowExperimentalUpgrades: 'allow-experimental-upgrades',
  allowRCUpgrades: 'allow-release-candidate-upgrades',
  batchSize: 'batch-size',
  binDirectory: 'bin-dir',
  caCertHashes: 'discovery-token-ca-cert-hash',
  certificateKey: 'certificate-key',
  config: 'config',
  controlPlaneEndpoint: 'control-plane-endpoint',
  controlPlanes: 'control-plane',
  criSocket: 'cri-socket',
  'discovery.file': 'discovery-file',
  'discovery.tlsBootstrapToken': 'tls-bootstrap-token',
  drainTimeout: 'drain-timeout',
  dryRun: 'dry-run',
  finish: 'finish',
  forceUpgrade: 'force',
  ignorePreflightErrors: 'ignore-preflight-errors',
  kubeconfig: 'kubeconfig',
  kubernetesVersion: 'kubernetes-version',
  'nodeRegistration.name': 'node-name',
  overwrite: 'overwrite',
  passphrase: 'passphrase-file',
  'patches.directory': 'patches',
  programs: 'programs',
  prune: 'prune',
  unsafeSkipCAVerification: 'discovery-token-unsafe-skip-ca-verification',
  uploadCerts: 'upload-certs',
};

/** The text with each option as its flag. One that this command has no flag for is a field of its config file, and stays. */
export function withFlagNames(text: string, flags: readonly string[]): string {
  return text.replace(
    /the (?:option|config field) `([\w.]+)(?:: \['(.*?)'\])?`/g,
    (whole, option: string, items?: string) => {
      const flag = FLAGS_OF_OPTIONS[option] ?? '';
      if (!flags.includes(flag)) return whole;
      return items === undefined ? `--${flag}` : `--${flag}=${items.replaceAll("', '", ',')}`;
    },
  );
}

/** The hint of an error whose next step is another for a person than for a program. */
export function hintForPeople(code: ErrorCode, flags: readonly string[]): string | undefined {
  const hints: Partial<Record<ErrorCode, string>> = {
    'not-confirmed': `Answer y, or pass --${flags.includes('yes') ? 'yes' : 'force'}.`,
    unexpected: 'Run it again with -v 5 to see what led to this.',
  };
  return hints[code];
}
