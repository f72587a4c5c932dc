import { messageOf } from '../../../lib/base/errors/error.js';
import { withSession } from '../../../lib/engine/session.js';
import { COMPONENT_NAMES } from '../../../lib/model/components/catalog.js';
import { resolveTimeouts } from '../../../lib/model/config/node-defaults.js';
import { observeNode } from '../../../lib/node/observe/observe.js';
import { statusOf } from '../../../lib/operations/status/index.js';
import type { Fleet } from './fleet.js';
import type { Member } from './member.js';

/** A host's own programs. */
export const PROGRAMS: readonly string[] = ['kubelet', ...COMPONENT_NAMES];
const VITAL = [...PROGRAMS, 'etcd members'];

/** What is wrong with a host's kubelet and components, or with any member of etcd. */
export async function faultsOn(
  fleet: Fleet,
  member: Member,
  signal: AbortSignal,
  asked: readonly string[] = VITAL,
): Promise<string[]> {
  try {
    const { checks } = await withSession({ ...fleet.on(member), onEvent: undefined, signal }, async (session) =>
      statusOf(session, await observeNode(session.host), { only: asked }),
    );
    const problems = checks.filter(({ name }) => asked.includes(name)).flatMap((check) => check.problems);
    return problems.filter(({ severity }) => severity === 'error').map(({ message }) => message);
  } catch (error) {
    return [messageOf(error)];
  }
}

/** Waits until none of these hosts has such a fault. */
export function waitUntilAllHealthy(fleet: Fleet, members: readonly Member[]): Promise<void> {
  const named = async (member: Member, signal: AbortSignal): Promise<string[]> =>
    (await faultsOn(fleet, member, signal)).map((fault) => `${member.name}: ${fault}`);
  return fleet.local.host.waitFor({
    what: 'every control plane to be healthy',
    timeout: resolveTimeouts(fleet.file.config.init?.timeouts).controlPlaneComponentHealthCheck,
    interval: 500,
    hint: 'The upgrade goes on only while all are. `tkadm cluster status` says what to fix.',
    check: async (signal) =>
      (await Promise.all(members.map((member) => named(member, signal)))).flat().join('; ') || true,
  });
}
