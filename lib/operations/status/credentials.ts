// The rotation and the renewal of a node's credentials.

import { verifiesKubelets } from '../../model/hardening/kubelet-ca.js';
import { nextCommand, type RotationState } from '../../model/rotation/rotation.js';
import { RENEWAL, ROTATION } from '../../node/store/records.js';
import { recall } from '../../node/store/store.js';
import { readProtections } from '../../node/stored/protections.js';
import { readRotationState } from '../../node/stored/rotation-record.js';
import { hasApprover } from '../approver/service.js';
import { hasRenewalTimer, RENEWAL_SERVICE, RENEWAL_TIMER } from '../certificates/timer.js';
import { check, error, type Finding, type StatusCheck, type StatusContext, warning } from './check.js';

/** Each is there only while it has something to say. */
export async function credentialChecks(context: StatusContext, isAlone: boolean): Promise<StatusCheck[]> {
  const { config, host, cluster, hasStoredConfig } = context;
  const asksCluster = hasStoredConfig && config.node.role === 'control-plane';
  const own = await recall(host, ROTATION).catch(() => undefined);
  const rotation = own ?? (asksCluster ? await readRotationState(cluster).catch(() => undefined) : undefined);
  const mayVerify = asksCluster && !verifiesKubelets(config.cluster) && (await hasApprover(host));
  const isUnverified = mayVerify && (await readProtections(cluster).catch(() => undefined))?.kubeletServingCertificates;
  const unverified = warning(
    "The API server does not verify the kubelets' certificates yet",
    'Run `tkadm apply` on each node that has yet to follow, and then on each control plane.',
  );
  return Promise.all([
    ...(rotation && isAlone ? [check('rotation', async () => rotationStatus(rotation))] : []),
    ...((await hasRenewalTimer(host)) ? [check('renewal', () => renewalStatus(context))] : []),
    ...(isUnverified
      ? [check('serving certificates', async () => ({ detail: 'not verified', problems: [unverified] }))]
      : []),
  ]);
}

export function rotationStatus(rotation: RotationState): Finding {
  const { subject, stage, isAborting, begunAt } = rotation;
  const message =
    stage === 'ready' && !isAborting
      ? `The rotation of ${subject} from ${begunAt} has not been finished, so the old keys still work`
      : `The ${isAborting ? 'abort of the ' : ''}rotation of ${subject} from ${begunAt} is at the stage ${stage}`;
  const detail = `${subject}, ${isAborting ? 'going back, ' : ''}at the stage ${stage}`;
  return { detail, problems: [warning(message, `Unless it is at work now, run \`${nextCommand(rotation)}\`.`)] };
}

async function renewalStatus({ host }: StatusContext): Promise<Finding> {
  const [timer, service, last] = await Promise.all([
    host.services.status(RENEWAL_TIMER),
    host.services.status(RENEWAL_SERVICE),
    recall(host, RENEWAL),
  ]);
  if (timer && !timer.active)
    return {
      detail: 'stopped',
      problems: [error('The timer that renews certificates does not run', 'Run `tkadm apply`.')],
    };
  const log = `Read \`journalctl -u ${RENEWAL_SERVICE}\`.`;
  if (last?.failure) {
    const message = `The renewal of certificates failed at ${last.checkedAt}: ${last.failure}`;
    return { detail: 'failing', problems: [warning(message, last.hint ?? log)] };
  }
  if (service?.failed) {
    const hint = `${log} If tkadm has moved, run \`tkadm apply\`.`;
    return { detail: 'failing', problems: [warning('The service that renews certificates has failed', hint)] };
  }
  const renewed = last?.renewedAt ? `last renewed at ${last.renewedAt}` : 'nothing has been due';
  return { detail: last ? `checked at ${last.checkedAt}; ${renewed}` : 'has not run yet' };
}
