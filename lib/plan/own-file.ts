import type { Config } from '../config/config.js';
import { Report } from '../config/report.js';
import { checkConfig } from '../config/schema/check.js';
import { TkadmError } from '../errors/error.js';
import { canonicalIp } from '../net/address.js';
import { hasAddress } from '../node/default-address.js';
import type { PrepareContext } from '../workflow/workflow.js';
import { invalidPlan, nodeProblems, ownNode, type PlannedNode, requirePlanFormat } from './nodes.js';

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
