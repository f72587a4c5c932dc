import type { Problem } from '../../base/errors/error.js';
import { isSupported } from '../../base/versions/table.js';
import { tryParseVersion } from '../../base/versions/version.js';
import { Report } from '../config/report.js';
import { readConfig } from './load.js';
import { dumpConfig, spellOutDefaults } from './print.js';
import { checkDocuments } from './validate.js';

/**
 * The text of a v1beta2, v1beta3 or v1beta4 file as v1beta4, with its defaults written out. The kubelet's and
 * kube-proxy's documents are kept. Comments are not.
 * @throws `invalid-config` for an unknown field too, which would otherwise be lost
 */
export function migrateConfig(options: { input: string | Uint8Array; file?: string }): {
  yaml: string;
  warnings: Problem[];
} {
  const config = readConfig(options.input, { file: options.file, strict: true, migrating: true });
  const report = new Report(config.source);
  // An old file names an old version, which is to be raised once the file is in the new format.
  const { kubernetesVersion = '', ...unversioned } = config.cluster ?? {};
  const tooOld = tryParseVersion(kubernetesVersion) && !isSupported(kubernetesVersion);
  if (tooOld) report.warn('cluster.kubernetesVersion', 'is older than any that tkadm supports', 'Raise it before use.');
  checkDocuments(tooOld ? { ...config, cluster: unversioned } : config, report);
  const warnings = report.finish();
  return { yaml: dumpConfig(spellOutDefaults(config)), warnings };
}
