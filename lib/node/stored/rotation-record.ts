// The stage of a rotation, for whoever asks the cluster. Its keys stay on the control planes, and no run takes them from
// here: whoever has the old CA's key can write to the cluster.

import type { V1ConfigMap } from '@kubernetes/client-node';
import { TkadmError } from '../../base/errors/error.js';
import { configMapRef, describeRef, type ObjectRef } from '../../model/objects/refs.js';
import { type RotationState, SUBJECTS } from '../../model/rotation/rotation.js';
import type { ClusterPort } from '../../ports/cluster/port.js';

export const ROTATION_RECORD: ObjectRef = configMapRef('tkadm-rotation');
const FORMAT_VERSION = '1';

export async function readRotationState(cluster: ClusterPort): Promise<RotationState | undefined> {
  const { data } = (await cluster.get<V1ConfigMap>(ROTATION_RECORD)) ?? {};
  if (!data) return undefined;
  const { formatVersion, stage = '', begunAt = '', isAborting } = data;
  const subject = SUBJECTS.find((known) => known === data.subject);
  if (formatVersion === FORMAT_VERSION && subject)
    return { subject, stage, begunAt, isAborting: isAborting === 'true' };
  const message = `The ${describeRef(ROTATION_RECORD)} has a format that this tkadm cannot read`;
  throw new TkadmError({ code: 'newer-format', message, hint: 'Finish the rotation with the tkadm that began it.' });
}

export async function storeRotationState(cluster: ClusterPort, state: RotationState): Promise<void> {
  const { apiVersion, kind, name, namespace } = ROTATION_RECORD;
  const { subject, stage, begunAt, isAborting } = state;
  const data = { formatVersion: FORMAT_VERSION, subject, stage, begunAt, isAborting: `${isAborting}` };
  await cluster.ensure<V1ConfigMap>({ apiVersion, kind, metadata: { name, namespace }, data });
}
