// A claim to a node's name: a CSR that is also signed with the node's password.

import { createHash, createPublicKey, type KeyObject, sign, verify } from 'node:crypto';
import type { V1CertificateSigningRequest } from '@kubernetes/client-node';
import { NODES_GROUP } from '../../model/objects/rbac.js';
import { CSRS, KUBELET_SIGNER } from '../../model/objects/refs.js';
import * as der from '../../model/pki/der.js';
import { subjectField } from '../../model/pki/fields.js';
import type { Identity } from '../../model/pki/identity.js';
import { algorithmOf } from '../../model/pki/keys.js';
import { encodePem } from '../../model/pki/pem.js';
import { createSigningRequest } from '../../model/pki/request.js';
import { isDnsName } from '../../model/validation/formats.js';
import { verifierOf } from './password.js';

/** Its value is the claim's format version. */
const CLAIM_LABEL = 'tkadm/node-password';
export const CLAIM_SELECTOR = `${CLAIM_LABEL}=v1`;
const VERIFIER = 'tkadm/node-password-verifier';
const PROOF = 'tkadm/node-password-proof';
const PEM_LABEL = 'CERTIFICATE REQUEST';
export const NODE_PREFIX = 'system:node:';
const USAGES = ['client auth', 'digital signature'];
/** The kubelet trades this certificate for its own at once. */
const LIFETIME_SECONDS = 3600;

/** What a well-formed request with a good proof asks for. */
export interface Claim {
  readonly nodeName: string;
  readonly verifier: string;
}

function nodeIdentity(nodeName: string): Identity {
  return { commonName: NODE_PREFIX + nodeName, organizations: [NODES_GROUP], usages: ['client'] };
}

/** The request holds the node's name and the key that is to be certified, so a proof fits no other. */
function signedBytes(objectName: string, request: string): Buffer {
  return Buffer.from(`tkadm node password v1\n${objectName}\n${request}`);
}

/** The CSR object with which a node asks for a certificate for `key`. */
export function claimRequest(options: {
  readonly nodeName: string;
  readonly key: KeyObject;
  readonly password: KeyObject;
}): V1CertificateSigningRequest {
  const { nodeName, key, password } = options;
  const request = Buffer.from(createSigningRequest(nodeIdentity(nodeName), key)).toString('base64');
  const name = `tkadm-${createHash('sha256').update(request).digest('hex').slice(0, 24)}`;
  const proof = sign('sha256', signedBytes(name, request), password).toString('base64');
  return {
    ...CSRS,
    metadata: {
      name,
      labels: { [CLAIM_LABEL]: 'v1' },
      annotations: { [VERIFIER]: verifierOf(password), [PROOF]: proof },
    },
    spec: { request, signerName: KUBELET_SIGNER, usages: USAGES, expirationSeconds: LIFETIME_SECONDS },
  };
}

/** The claim that a CSR makes, or else what is wrong with it. The API server has checked its own signature. */
export function readClaim({ metadata = {}, spec }: V1CertificateSigningRequest): Claim | string {
  if (spec.signerName !== KUBELET_SIGNER) return `it is not for the signer ${KUBELET_SIGNER}`;
  const usages = [...new Set(spec.usages)].filter((usage) => usage !== 'key encipherment').sort();
  if (usages.join() !== USAGES.join()) return "its usages are not those of a kubelet's client certificate";
  const [, subject, , attributes] = fieldsOf(Buffer.from(spec.request, 'base64').toString());
  if (!subject || !attributes) return 'it is not one signing request in PEM form';
  const [commonName] = der.childrenOf(der.childrenOf(subject).at(-1));
  const nodeName = der.bytesOf(der.childrenOf(commonName)[1]).toString().slice(NODE_PREFIX.length);
  // Comparing bytes leaves no subject that the signer could read as another.
  if (!isDnsName(nodeName) || !der.encode(subject).equals(der.encode(subjectField(nodeIdentity(nodeName)))))
    return `its subject is not exactly O=${NODES_GROUP}, CN=${NODE_PREFIX}NAME`;
  if (der.childrenOf(attributes).length > 0) return 'it asks for alternative names or other extensions';
  const { [VERIFIER]: verifier = '', [PROOF]: proof = '' } = metadata.annotations ?? {};
  const isProven = verifies(verifier, signedBytes(metadata.name ?? '', spec.request), proof);
  return isProven ? { nodeName, verifier } : 'it is not signed with the node password that it names';
}

/** The version, subject, key and attributes. None unless the text is one block, in the one way to encode it. */
export function fieldsOf(pem: string): der.Node[] {
  try {
    const request = der.decode(Buffer.from(pem.replace(/-----[^-]+-----/g, ''), 'base64'));
    return encodePem(PEM_LABEL, der.encode(request)) === pem ? der.childrenOf(der.childrenOf(request)[0]) : [];
  } catch {
    return [];
  }
}

function verifies(verifier: string, content: Buffer, proof: string): boolean {
  try {
    const bytes = Buffer.from(verifier, 'base64');
    const key = createPublicKey({ key: bytes, format: 'der', type: 'spki' });
    const isPlain = key.export({ type: 'spki', format: 'der' }).toString('base64') === verifier;
    return isPlain && algorithmOf(key) === 'ECDSA-P256' && verify('sha256', content, key, Buffer.from(proof, 'base64'));
  } catch {
    return false;
  }
}

export const NAME_TAKEN = 'NodeNameTaken';
