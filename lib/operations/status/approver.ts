import { TRYING_AGAIN } from '../approver/approver.js';
import { APPROVER_SERVICE } from '../approver/service.js';
import { error, type Finding, type StatusContext, warning } from './check.js';

export async function approverStatus({ host }: StatusContext): Promise<Finding> {
  const unit = await host.services.status(APPROVER_SERVICE);
  if (!unit) return { detail: 'unknown without systemd' };
  const hint = `Read \`journalctl -u ${APPROVER_SERVICE}\`. \`tkadm approver install\` sets it up again.`;
  if (!unit.active)
    return {
      detail: 'stopped',
      problems: [error('The approver is not running, and nodes need one to get certificates', hint)],
    };
  const [last = ''] = await host.services.logs(APPROVER_SERVICE, { invocation: unit.invocation, lines: 1 });
  const problems = last.startsWith(TRYING_AGAIN) ? [warning(`The approver is held up. ${last}`, hint)] : [];
  return { detail: 'running', problems };
}
