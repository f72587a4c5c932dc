// A cluster's file: its Inventory, checked, with the paths that it names made absolute.

import { dirname, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { canonicalIp } from '../../../lib/base/addresses/address.js';
import type { Problem } from '../../../lib/base/errors/error.js';
import { valueAt } from '../../../lib/base/yaml/value.js';
import type { Config, InventoryHost } from '../../../lib/model/config/config.js';
import { invalidConfig, Report } from '../../../lib/model/config/report.js';
import { checkDocuments } from '../../../lib/model/documents/validate.js';
import { checkConfig } from '../../../lib/model/validation/check.js';

export interface ClusterFile {
  readonly config: Config;
  /** Names are in lower case, and addresses in their canonical form. */
  readonly hosts: readonly InventoryHost[];
  readonly manifests: readonly string[];
  /** A URL. A folder of this machine is a `file:` one. */
  readonly programs: string | undefined;
  readonly warnings: readonly Problem[];
  /** The absolute path of one that the file names. */
  locate(path: string): string;
}

const UNKNOWN_FIELD = 'Inventory has no such field';

/** These say which node a document is for, or how one node finds its cluster. An Inventory has many. */
const OF_ONE_NODE = {
  'init.nodeRegistration.name': 'Give each host its `name`.',
  'init.localAPIEndpoint.advertiseAddress': 'Give each host its `address`.',
  'join.nodeRegistration.name': 'Give each host its `name`.',
  'join.controlPlane': 'Give each host its `role`. The InitConfiguration holds the settings of all control planes.',
  'join.discovery': 'Leave it out. tkadm makes the token itself.',
  'upgrade.apply.kubernetesVersion': 'Set kubernetesVersion in the ClusterConfiguration.',
  'upgrade.apply.patches': 'Give each host its `patches`.',
  'upgrade.node.patches': 'Give each host its `patches`.',
};

/** @throws `invalid-config`, with every problem that can be known without a host */
export function readClusterFile(given: Config): ClusterFile {
  const report = new Report(given?.source);
  const config = checkConfig(given ?? {}, report);
  // A wrong field takes the whole list with it, and that is no second problem.
  const isIntact = report.errors.length === 0;
  checkDocuments(config, report);
  const { hosts = [], manifests = [], programs } = config.inventory ?? {};
  if (isIntact) checkRoles(hosts, report);
  for (const [path, hint] of Object.entries(OF_ONE_NODE))
    if (valueAt(config, path.split('.')) !== undefined) report.error(path, 'cannot be set beside an Inventory', hint);
  const warnings = report.finish();
  // A host whose `ssh` is misspelt would be taken for this machine.
  const unknown = warnings.filter(({ message }) => message.startsWith(UNKNOWN_FIELD));
  if (unknown.length > 0)
    throw invalidConfig(
      unknown.map((problem) => ({ ...problem, message: UNKNOWN_FIELD })),
      given.source?.file,
    );

  const { file = '.' } = config.source ?? {};
  // A pipe has no folder.
  const folder = /^\/(dev|proc)\/(stdin|fd\/|self\/|\d+\/fd\/)/.test(file) ? '.' : dirname(file);
  const locate = (path: string): string => (/^\w+:\/\//.test(path) ? path : resolve(folder, path));
  return {
    config,
    hosts: hosts.map((host) => ({ ...host, name: host.name.toLowerCase(), address: canonicalIp(host.address ?? '') })),
    manifests: manifests.map(locate),
    programs: programs?.includes('://') ? programs : programs && pathToFileURL(locate(programs)).href,
    warnings,
    locate,
  };
}

function checkRoles(hosts: readonly InventoryHost[], report: Report): void {
  if (!hosts.some(({ role }) => role === 'control-plane')) {
    const hint =
      'List the hosts in a document of the kind Inventory. For a cluster that exists, `tkadm cluster import` prints one.';
    report.error('inventory.hosts', 'has no control plane', hint);
  }
  const [first, ...others] = hosts.filter(({ ssh }) => ssh === undefined);
  for (const other of others) {
    const message = `${other.name} has no \`ssh\`, so it is this machine, and so is ${first?.name}`;
    report.error(
      `inventory.hosts[${hosts.indexOf(other)}]`,
      message,
      'Say how to log in, as in `ssh: ops@192.0.2.11`.',
    );
  }
}
