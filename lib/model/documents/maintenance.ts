import type { Problem } from '../../base/errors/error.js';
import { DEFAULT_CERTIFICATES_DIR } from '../config/cluster-defaults.js';
import type { Config, ResetConfiguration, UpgradeConfiguration } from '../config/config.js';
import { withSocketScheme } from '../config/node-defaults.js';
import { Report } from '../config/report.js';
import { DOCUMENT_NAMES, DOCUMENT_TYPES } from '../schema/documents.js';
import { checkConfig } from '../validation/check.js';
import { checkReset, checkUpgrade } from '../validation/node.js';

/** A reset's settings with their defaults. The CRI socket stays unset unless given, for the host to decide. */
export function completeReset(reset: ResetConfiguration = {}): ResetConfiguration & { certificatesDir: string } {
  const { certificatesDir = DEFAULT_CERTIFICATES_DIR, criSocket } = reset;
  return { ...reset, certificatesDir, ...(criSocket && { criSocket: withSocketScheme(criSocket) }) };
}

/** An upgrade's settings with their defaults. */
export function completeUpgrade(upgrade: UpgradeConfiguration = {}): UpgradeConfiguration {
  const onEachNode = {
    certificateRenewal: true,
    etcdUpgrade: true,
    imagePullPolicy: 'IfNotPresent',
    imagePullSerial: true,
  } as const;
  return {
    ...upgrade,
    apply: { ...onEachNode, ...upgrade.apply },
    diff: { ...upgrade.diff },
    node: { ...onEachNode, ...upgrade.node },
    plan: { etcdUpgrade: true, ...upgrade.plan },
  };
}

/** A file meant for another command would be passed over, its `certificatesDir` too. Flags do not stand in for it. */
function checkFileIsFor(command: 'reset' | 'upgrade', { source }: Config, report: Report): void {
  const written = DOCUMENT_NAMES.filter((name) => source?.positions[name] !== undefined);
  if (written.length === 0 || written.includes(command)) return;
  const message = `the file has no ${DOCUMENT_TYPES[command].kind}, which is all that ${command} reads of it`;
  const hint = `Add one, as \`tkadm config print ${command}-defaults\` prints it, or leave out the file.`;
  report.error(`${written[0]}.kind`, message, hint);
}

/** The checked settings of a reset. `resolveTimeouts` reads its timeouts. */
export function resolveReset(given: Config): { reset: ReturnType<typeof completeReset>; warnings: Problem[] } {
  const report = new Report(given.source);
  const { reset = {} } = checkConfig(given, report);
  checkFileIsFor('reset', given, report);
  checkReset(reset, report);
  return { reset: completeReset(reset), warnings: report.finish() };
}

/** The checked settings of an upgrade. `resolveTimeouts` reads its timeouts. */
export function resolveUpgrade(given: Config): { upgrade: UpgradeConfiguration; warnings: Problem[] } {
  const report = new Report(given.source);
  const { upgrade = {} } = checkConfig(given, report);
  checkFileIsFor('upgrade', given, report);
  checkUpgrade(upgrade, report);
  return { upgrade: completeUpgrade(upgrade), warnings: report.finish() };
}
