// The cluster's certificate signing requests.

import type { V1CertificateSigningRequest } from '@kubernetes/client-node';
import { CSRS, SERVING_SIGNER } from '../../model/objects/refs.js';
import { NOT_OWN_NAMES } from '../../node/serving/policy.js';
import { ADDRESSES } from '../../node/serving/records.js';
import type { Row } from '../../ports/cluster/pages.js';
import type { ClusterPort } from '../../ports/cluster/port.js';
import { type Finding, type StatusContext, type StatusProblem, warning } from './check.js';

const MOST_NAMED = 5;

export async function csrStatus({ cluster }: Pick<StatusContext, 'cluster'>): Promise<Finding> {
  const problems: StatusProblem[] = [];
  let [pending, hasDenial] = [0, false];
  for await (const row of cluster.rows(CSRS)) {
    if (row.Condition === 'Pending' && ++pending <= MOST_NAMED) problems.push(pendingWarning(row));
    hasDenial ||= row.SignerName === SERVING_SIGNER && row.Condition === 'Denied';
  }
  return {
    detail: `${pending || 'none'} pending`,
    problems: [...problems, ...(hasDenial ? await denials(cluster) : [])],
  };
}

function pendingWarning({ Name, Requestor, SignerName = '' }: Row): StatusProblem {
  const effect =
    SignerName === SERVING_SIGNER
      ? "Kubelets' serving certificates are approved automatically only with kubeletServingCertificates, and `kubectl logs` fails without one"
      : SignerName.endsWith('client-kubelet')
        ? 'A kubelet waits for it to join, or to renew its certificate'
        : `It is for ${SignerName}`;
  return warning(
    `The CSR ${Name} from ${Requestor} is pending. ${effect}`,
    `If you trust it, run \`kubectl certificate approve ${Name}\`.`,
  );
}

/** Of the kubelets whose latest request for a serving certificate the approver has denied. */
async function denials(cluster: ClusterPort): Promise<StatusProblem[]> {
  const latest = new Map<string | undefined, { readonly time: number; readonly denial?: string }>();
  const query = { ...CSRS, fieldSelector: `spec.signerName=${SERVING_SIGNER}` };
  for await (const { metadata, spec, status } of cluster.each<V1CertificateSigningRequest>(query)) {
    const time = new Date(metadata?.creationTimestamp ?? 0).getTime();
    const denial = status?.conditions?.find(({ reason }) => reason === NOT_OWN_NAMES)?.message;
    // Of two in the same second, the denied one counts.
    if (time + (denial ? 1 : 0) > (latest.get(spec.username)?.time ?? 0)) latest.set(spec.username, { time, denial });
  }
  const hint = `If the node has moved, or does have that name, put it in \`names\` of its ConfigMap in the namespace ${ADDRESSES}.`;
  return [...latest]
    .flatMap(([user, { denial }]) =>
      denial ? [warning(`${user} was denied a serving certificate: ${denial}`, hint)] : [],
    )
    .slice(0, MOST_NAMED);
}
