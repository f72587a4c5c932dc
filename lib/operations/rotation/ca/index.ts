// The rotation of the cluster's, the front proxy's and etcd's CAs.

import type { Procedure } from '../procedure.js';
import { presentAuthorities, successorsOf } from './authorities.js';
import { replaceClients, replaceServers } from './certificates.js';
import { leftoversOf, publishTrust } from './cluster.js';
import { changeSigner, changeTrust, separateSigner } from './trust.js';

export const authorities: Procedure = {
  noun: 'the CAs',
  present: presentAuthorities,
  successors: successorsOf,
  onNode: [separateSigner, changeTrust, changeSigner, replaceClients, replaceServers],
  onCluster: publishTrust,
  leftovers: leftoversOf,
};
