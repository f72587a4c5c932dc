// The start of a rotation: what must be true first, and its new keys. Nothing is written here.

import { isDeepStrictEqual } from 'node:util';
import { type Problem, TkadmError } from '../../../../lib/base/errors/error.js';
import { formatTime } from '../../../../lib/model/pki/verify.js';
import { type Rotation, type RotationSubject, stagesOf } from '../../../../lib/model/rotation/rotation.js';
import { withNode } from '../../../../lib/operations/rotation/node.js';
import { absentControlPlanes } from '../apply/problems.js';
import { refuseProblems, skewedClocks } from '../checks.js';
import type { Fleet } from '../fleet.js';
import { faultsOn } from '../health.js';
import { controlPlanesOf, roleOf, throughLead, withStoredConfig } from '../lead.js';
import type { Cast } from './course.js';

export async function beginRotation(fleet: Fleet, cast: Cast, subject: RotationSubject): Promise<Rotation> {
  const { procedure, lead, cluster, absent, unlisted } = cast;
  const forgotten = unlisted.filter((name) => roleOf(cluster?.nodes.get(name) ?? {}) !== 'worker');
  refuseProblems([
    ...absentControlPlanes({ ...fleet, absent }),
    ...forgotten.map((name) => ({
      subject: name,
      message: 'is a control plane or an etcd node that the rotation would leave behind',
      hint: `List it, or run \`tkadm cluster remove ${name}\`.`,
    })),
    ...skewedClocks(fleet),
  ]);

  const hasEtcdNodes = fleet.file.hosts.some(({ role }) => role === 'etcd');
  const controlPlanes = [lead, ...controlPlanesOf(fleet).filter((member) => member !== lead)];
  const [old = {}, ...others] = await Promise.all(
    controlPlanes.map((member) => withNode(fleet.on(member), (node) => procedure.present(node, hasEtcdNodes))),
  );
  refuseProblems(
    controlPlanes.slice(1).flatMap(({ name }, index) =>
      isDeepStrictEqual(others[index], old)
        ? []
        : [
            {
              subject: name,
              message: `does not have ${procedure.noun} as ${lead.name} has`,
              hint: 'Give every control plane the same files first.',
            },
          ],
    ),
  );
  await requireHealth(fleet, cast);

  return throughLead(fleet.on(lead), lead, async (own) => {
    const context = await withStoredConfig(own);
    return {
      subject,
      stage: `${stagesOf(subject)[0]}`,
      isAborting: false,
      begunAt: formatTime(context.clock.now()),
      sequence: 0,
      times: {},
      untouched: [...absent.map(({ listed }) => listed.name), ...unlisted],
      validityPeriod: context.config.cluster.certificateValidityPeriod,
      material: { old, new: await procedure.successors(context, old) },
    };
  });
}

async function requireHealth(fleet: Fleet, { vital, cluster, lead }: Cast): Promise<void> {
  const faults = await Promise.all(vital.map((member) => faultsOn(fleet, member, fleet.local.signal)));
  const problems: Problem[] = vital.flatMap(({ name }, index) =>
    (faults[index] ?? []).map((message) => ({ subject: name, message })),
  );
  if (!cluster && problems.length === 0)
    problems.push({ subject: lead.name, message: 'Its API server does not give the config and the Nodes' });
  if (problems.length === 0) return;
  throw new TkadmError({
    code: 'unhealthy-cluster',
    message: 'Nothing was changed: a rotation starts only on a healthy cluster',
    problems,
    hint: '`tkadm cluster status` says what to fix.',
  });
}
