import type { V1CertificateSigningRequest, V1ConfigMap, V1Node, V1SubjectAccessReview } from '@kubernetes/client-node';
import { nodeRef } from '../../model/objects/refs.js';
import { isOrphaned, isRecordOf, recordClaim, recordRef } from '../../node/passwords/records.js';
import { type Claim, NAME_TAKEN, readClaim } from '../../node/passwords/request.js';
import { CERTIFICATES_GROUP, CLAIM_SUBRESOURCE, CSR_RESOURCE } from '../../node/passwords/rights.js';
import type { ClusterPort } from '../../ports/cluster/port.js';

/** The condition that a CSR gets. */
export interface Verdict {
  readonly type: 'Approved' | 'Denied';
  readonly reason: string;
  readonly message: string;
}

/** Judges a CSR, and records its claim if the name is free. Any number of approvers may do so at once. */
export async function decide(cluster: ClusterPort, request: V1CertificateSigningRequest): Promise<Verdict> {
  const claim = readClaim(request);
  if (typeof claim === 'string') return { type: 'Denied', reason: 'InvalidClaim', message: claim };
  if (!(await mayClaim(cluster, request))) {
    const message = `${request.spec.username} may not create ${CSR_RESOURCE}/${CLAIM_SUBRESOURCE}`;
    return { type: 'Denied', reason: 'RequesterNotAllowed', message };
  }
  const obstacle = await takeName(cluster, claim);
  if (obstacle) return { type: 'Denied', reason: NAME_TAKEN, message: `the name ${claim.nodeName} ${obstacle}` };
  return { type: 'Approved', reason: 'NodePassword', message: `it has the password of ${claim.nodeName}` };
}

async function mayClaim(cluster: ClusterPort, { spec }: V1CertificateSigningRequest): Promise<boolean> {
  const { username: user, uid, groups, extra } = spec;
  const resourceAttributes = {
    group: CERTIFICATES_GROUP,
    resource: CSR_RESOURCE,
    subresource: CLAIM_SUBRESOURCE,
    verb: 'create',
  };
  const { status } = await cluster.review<V1SubjectAccessReview>({
    apiVersion: 'authorization.k8s.io/v1',
    kind: 'SubjectAccessReview',
    spec: { user, uid, groups, extra, resourceAttributes },
  });
  return status?.allowed === true;
}

/** Nothing if the name is this password's, or else why it is not. */
async function takeName(cluster: ClusterPort, claim: Claim): Promise<string | undefined> {
  const heldByOther = 'is held by a host with another node password';
  const ref = recordRef(claim.nodeName);
  // In this order: the other way round, a Node that registered between the two would pass for deleted.
  const record = await cluster.get<V1ConfigMap>(ref);
  const node = await cluster.get<V1Node>(nodeRef(claim.nodeName));
  if (record && !isOrphaned(record, node)) return isRecordOf(record, claim) ? undefined : heldByOther;
  if (node) return 'is that of a Node which has no node password';
  if (record) await cluster.remove(ref, { uid: record.metadata?.uid });
  return (await recordClaim(cluster, claim)) ? undefined : heldByOther;
}
