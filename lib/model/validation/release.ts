import { TkadmError } from '../../base/errors/error.js';
import { nearest } from '../../base/errors/nearest.js';
import { NEWEST_VERIFIED_VERSION, type Release, releaseFor, unverifiedWarning } from '../../base/versions/table.js';
import { isVersionLabel, tryParseVersion } from '../../base/versions/version.js';
import type { ClusterConfiguration } from '../config/config.js';
import { quote, type Report } from '../config/report.js';

/** Checks a version or a label, and returns its row of the version table. A label counts as the series it names. */
export function checkVersion(report: Report, path: string, version: string): Release | undefined {
  const series = /\d+\.\d+$/.exec(version)?.[0];
  const exact = isVersionLabel(version) ? (series ? `v${series}.0` : NEWEST_VERIFIED_VERSION) : version;
  if (!tryParseVersion(exact)) {
    const hint = `Write all three numbers, as in ${NEWEST_VERIFIED_VERSION}, or a label such as stable-1.34.`;
    report.error(path, `${quote(version)} is not a Kubernetes version`, hint);
    return undefined;
  }
  try {
    const warning = unverifiedWarning(exact);
    if (warning) report.warn(path, warning.message, warning.hint);
    return releaseFor(exact);
  } catch (error) {
    if (!(error instanceof TkadmError)) throw error;
    report.error(path, error.message, error.hint);
    return undefined;
  }
}

/** Checks that the release has each feature gate, and that tkadm can honour it. */
export function checkFeatureGates(cluster: ClusterConfiguration, release: Release, report: Report): void {
  const gates = new Map(Object.entries(release.featureGates));
  for (const [name, enabled] of Object.entries(cluster.featureGates ?? {})) {
    const path = `cluster.featureGates.${name}`;
    const gate = gates.get(name);
    if (!gate) {
      const guess = nearest(name, [...gates.keys()]);
      const elsewhere = "A gate of Kubernetes itself goes in its component's extraArgs, under feature-gates.";
      report.error(path, "is not one of kubeadm's feature gates", guess ? `Did you mean ${guess}?` : elsewhere);
    } else if (gate.state === 'removed') {
      report.error(path, `this gate is gone in Kubernetes 1.${release.minor}`, 'Remove it.');
    } else if (name === 'RootlessControlPlane' && enabled) {
      report.error(path, 'tkadm cannot run the control plane as other users than root', 'Remove the gate.');
    } else if (name === 'PublicKeysECDSA') {
      report.warn(path, 'is deprecated, and overrides encryptionAlgorithm', 'Use encryptionAlgorithm alone.');
    } else if (gate.state === 'locked' && enabled !== gate.default) {
      report.warn(path, `is meant to stay ${gate.default} from Kubernetes 1.${release.minor} on`, 'Remove it.');
    }
  }
}
