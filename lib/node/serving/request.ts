// What a kubelet's request for a serving certificate asks for.

import type { V1CertificateSigningRequest } from '@kubernetes/client-node';
import { canonicalName, formatIp } from '../../base/addresses/address.js';
import { NODES_GROUP } from '../../model/objects/rbac.js';
import * as der from '../../model/pki/der.js';
import { ADDRESS_TAG, DNS_NAME_TAG, EXTENSIONS, subjectField } from '../../model/pki/fields.js';
import { EXTENSION_REQUEST } from '../../model/pki/request.js';
import { isDnsName } from '../../model/validation/formats.js';
import { fieldsOf, NODE_PREFIX } from '../passwords/request.js';

const USAGES = ['digital signature', 'server auth'];

/** The node that has made a request, if a node has. */
export function requesterOf({ spec: { username = '', groups = [] } }: V1CertificateSigningRequest): string | undefined {
  return username.startsWith(NODE_PREFIX) && groups.includes(NODES_GROUP)
    ? username.slice(NODE_PREFIX.length)
    : undefined;
}

/** Its names and addresses in their canonical form, or else what is wrong with it. */
export function namesAskedFor({ spec }: V1CertificateSigningRequest): string[] | string {
  const usages = [...new Set(spec.usages)].filter((usage) => usage !== 'key encipherment').sort();
  if (usages.join() !== USAGES.join()) return "its usages are not those of a kubelet's serving certificate";
  const [, subject, , attributes] = fieldsOf(Buffer.from(spec.request, 'base64').toString());
  if (!subject || !attributes) return 'it is not one signing request in PEM form';
  const own = subjectField({ commonName: `${spec.username}`, organizations: [NODES_GROUP] });
  if (!der.encode(subject).equals(der.encode(own)))
    return `its subject is not exactly O=${NODES_GROUP}, CN=${spec.username}`;
  const names = entriesIn(attributes).map(nameIn);
  return names.length > 0 && names.every((name) => name !== undefined)
    ? [...new Set(names)]
    : 'it asks for something other than DNS names and IP addresses, or for none';
}

/** None unless there is exactly one list of them, so that the signer cannot find a name that is not judged here. */
function entriesIn(attributes: der.Node): der.Node[] {
  const only = (list: der.Node | undefined, oid: string): der.Node | undefined => {
    const [item, ...others] = der.childrenOf(list);
    const fields = der.childrenOf(item);
    return others.length === 0 && fields.length === 2 && fields[0]?.value === der.oid(oid).value
      ? fields[1]
      : undefined;
  };
  const [extensions, ...more] = der.childrenOf(only(attributes, EXTENSION_REQUEST));
  const bytes = der.bytesOf(more.length === 0 ? only(extensions, EXTENSIONS.alternativeNames) : undefined);
  try {
    const list = der.decode(bytes);
    return der.encode(list).equals(bytes) ? der.childrenOf(list) : [];
  } catch {
    return [];
  }
}

function nameIn(entry: der.Node): string | undefined {
  const bytes = der.bytesOf(entry);
  if (der.hasTag(entry, DNS_NAME_TAG)) return isDnsName(`${bytes}`) ? canonicalName(`${bytes}`) : undefined;
  if (!der.hasTag(entry, ADDRESS_TAG) || ![4, 16].includes(bytes.length)) return undefined;
  return canonicalName(formatIp({ family: bytes.length === 4 ? 4 : 6, value: BigInt(`0x${bytes.toString('hex')}`) }));
}
