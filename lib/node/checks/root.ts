import type { Reporter } from '../../base/effects/events.js';
import type { HostPort } from '../../ports/host/port.js';
import { error, type Finding, runChecks } from './check.js';

/** The check that comes first and alone, since the others mislead without it. */
export async function requireRoot(host: HostPort, report: Reporter, ignored: readonly string[]): Promise<void> {
  const run = async (): Promise<Finding[]> =>
    (await host.hasPrivileges())
      ? []
      : [error('This user is not root', 'Use sudo, or try it with the option `dryRun`.')];
  await runChecks([{ name: 'IsPrivilegedUser', run }], report, ignored);
}
