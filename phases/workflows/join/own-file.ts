import { canonicalIp } from '../../../lib/base/addresses/address.js';
import { TkadmError } from '../../../lib/base/errors/error.js';
import type { PrepareContext } from '../../../lib/engine/workflow.js';
import type { Config } from '../../../lib/model/config/config.js';
import { Report } from '../../../lib/model/config/report.js';
import {
  invalidPlan,
  nodeProblems,
  ownNode,
  type PlannedNode,
  requirePlanFormat,
} from '../../../lib/model/plan/nodes.js';
import { checkConfig } from '../../../lib/model/validation/check.js';
import { hasAddress } from '../../../lib/node/defaults/address.js';

/** Refuses a planned file that is damaged, or is for another command or another host. Returns its node, if it names one. */
export async function checkOwnFile(
  { given, host }: Pick<PrepareContext, 'given' | 'host'>,
  command: 'init' | 'join',
): Promise<PlannedNode | undefined> {
  requirePlanFormat(given.plan?.formatVersion, 'The NodePlan');
  const report = new Report(given.source);
  const checked = checkConfig(given, report);
  report.finish();
  const { thisNode, nodes = [] } = checked.plan ?? {};
  const own = ownNode(checked);
  const problems = nodeProblems(nodes);
  if (thisNode !== undefined && !own) problems.push({ subject: 'thisNode', message: 'is not among the nodes' });
  if (problems.length > 0) throw invalidPlan(problems);

  const wanted = own && own.role !== 'worker' ? 'init' : 'join';
  if (wanted !== command) {
    const message = `This file is for ${own ? `the ${own.role} node ${own.name}` : 'a worker'}, which runs \`tkadm ${wanted}\``;
    throw new TkadmError({ code: 'invalid-usage', message, hint: `Run \`tkadm ${wanted}\` with it.` });
  }
  if (!own) return undefined;
  if (!(await hasAddress(host, canonicalIp(own.address) ?? ''))) {
    const message = `This file is for ${own.name} at ${own.address}, and this host does not have that address`;
    throw new TkadmError({ code: 'wrong-host', message, hint: "Use this host's own file, or wait for its network." });
  }
  refuseOtherIdentity(checked, command, own);
  return own;
}

/** The others look for it under the planned name and address. */
function refuseOtherIdentity(config: Config, command: 'init' | 'join', own: PlannedNode): void {
  const name = config[command]?.nodeRegistration?.name;
  const address = command === 'init' ? config.init?.localAPIEndpoint?.advertiseAddress : own.address;
  if (name?.toLowerCase() === own.name && canonicalIp(address ?? '') === canonicalIp(own.address)) return;
  const message = `is planned at ${own.address}, and the config or a flag gives it another name or address`;
  throw invalidPlan([{ subject: own.name, message, hint: 'Leave both as they were generated.' }]);
}
