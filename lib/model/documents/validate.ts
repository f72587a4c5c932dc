import type { Problem } from '../../base/errors/error.js';
import { NEWEST_VERIFIED_VERSION } from '../../base/versions/table.js';
import type { Config } from '../config/config.js';
import { Report } from '../config/report.js';
import { checkHardening } from '../hardening/validate.js';
import { checkConfig } from '../validation/check.js';
import { checkCluster } from '../validation/cluster.js';
import { checkInit, checkJoin, checkReset, checkUpgrade } from '../validation/node.js';
import { inlinePatches } from './patches.js';

/** Checks the values of every document of a config that fits the schemas. */
export function checkDocuments({ cluster, init, join, reset, upgrade, tkadm }: Config, report: Report): void {
  if (cluster) checkCluster(cluster, cluster.kubernetesVersion ?? NEWEST_VERIFIED_VERSION, report);
  checkHardening({ cluster, tkadm }, report);
  inlinePatches({ tkadm }, report);
  if (init) checkInit(init, report);
  if (join) checkJoin(join, report);
  if (reset) checkReset(reset, report);
  if (upgrade) checkUpgrade(upgrade, report);
}

/**
 * Checks everything that can be known without a host or a network.
 * @returns the warnings, those from reading the file among them
 * @throws `invalid-config`, with every problem in `problems`
 */
export function validateConfig(config: Config): Problem[] {
  const report = new Report(config.source);
  checkDocuments(checkConfig(config, report), report);
  return report.finish();
}
