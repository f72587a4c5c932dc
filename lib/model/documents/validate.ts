import type { Problem } from '../../base/errors/error.js';
import { NEWEST_VERIFIED_VERSION } from '../../base/versions/table.js';
import type { Config } from '../config/config.js';
import { Report } from '../config/report.js';
import { checkHardening } from '../hardening/validate.js';
import { checkConfig } from '../validation/check.js';
import { checkCluster } from '../validation/cluster.js';
import { checkInventory } from '../validation/inventory.js';
import { checkInit, checkJoin, checkNewNode, checkReset, checkUpgrade } from '../validation/node.js';
import { inlinePatches, patchesAt } from './patches.js';

/** Checks the values of every document of a config that fits the schemas. */
export function checkDocuments(config: Config, report: Report): void {
  const { cluster, init, join, reset, upgrade, tkadm, inventory } = config;
  if (cluster) checkCluster(cluster, cluster.kubernetesVersion ?? NEWEST_VERIFIED_VERSION, report);
  checkHardening({ cluster, tkadm }, report);
  inlinePatches({ tkadm }, report);
  if (init) checkInit(init, report);
  // Beside an Inventory, it holds the settings that all workers share, and needs no way to the cluster.
  if (join && inventory && !join.discovery) checkNewNode(report, 'join', join);
  else if (join) checkJoin(join, report);
  if (reset) checkReset(reset, report);
  if (upgrade) checkUpgrade(upgrade, report);
  if (inventory) checkInventory(inventory, report);
  for (const [index, { patches }] of inventory?.hosts?.entries() ?? [])
    if (typeof patches === 'object') patchesAt(config, `inventory.hosts[${index}].patches`, patches, report);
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
