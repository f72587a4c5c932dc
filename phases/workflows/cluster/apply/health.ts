import { messageOf } from '../../../../lib/base/errors/error.js';
import { COMPONENT_NAMES } from '../../../../lib/model/components/catalog.js';
import { resolveTimeouts } from '../../../../lib/model/config/node-defaults.js';
import { nodeStatus } from '../../../../lib/operations/status/index.js';
import type { Fleet } from '../fleet.js';
import type { Member } from '../member.js';

const VITAL = ['kubelet', ...COMPONENT_NAMES, 'etcd members'];

/** Waits until the kubelet and every component of these hosts are healthy, and every member of etcd. */
export function waitUntilAllHealthy(fleet: Fleet, members: readonly Member[]): Promise<void> {
  async function faultsOn(member: Member, signal: AbortSignal): Promise<string[]> {
    try {
      const { checks } = await nodeStatus({ ...fleet.on(member), onEvent: undefined, signal });
      const problems = checks.filter(({ name }) => VITAL.includes(name)).flatMap((check) => check.problems);
      return problems.filter(({ severity }) => severity === 'error').map(({ message }) => `${member.name}: ${message}`);
    } catch (error) {
      return [`${member.name}: ${messageOf(error)}`];
    }
  }
  return fleet.local.host.waitFor({
    what: 'every control plane to be healthy',
    timeout: resolveTimeouts(fleet.file.config.init?.timeouts).controlPlaneComponentHealthCheck,
    interval: 1_000,
    hint: 'The upgrade goes on only while all are. `tkadm cluster status` says what to fix.',
    check: async (signal) =>
      (await Promise.all(members.map((member) => faultsOn(member, signal)))).flat().join('; ') || true,
  });
}
