// The files that a hardened API server reads, in Kubernetes' own formats.

import { randomBytes } from 'node:crypto';
import { dumpYaml } from '../../base/yaml/dump.js';

export interface PodSecurity {
  readonly enforce: 'baseline' | 'restricted';
  readonly exemptNamespaces: readonly string[];
}

const API_SERVER_CONFIG = 'apiserver.config.k8s.io/v1';

/** The admission configuration. A namespace's own labels outweigh its level. */
export function admissionDocument({ enforce, exemptNamespaces }: PodSecurity): string {
  const configuration = {
    apiVersion: 'pod-security.admission.config.k8s.io/v1',
    kind: 'PodSecurityConfiguration',
    // Only pods are refused, so a warning is all that the author of a Deployment gets.
    defaults: { enforce, warn: enforce, audit: enforce },
    exemptions: { namespaces: exemptNamespaces },
  };
  const plugins = [{ name: 'PodSecurity', configuration }];
  return dumpYaml({ apiVersion: API_SERVER_CONFIG, kind: 'AdmissionConfiguration', plugins });
}

/** Who did what to which object. No body is logged, except those that grant rights. */
export function auditPolicy(): string {
  const rules = [
    { level: 'None', nonResourceURLs: ['/healthz*', '/livez*', '/readyz*', '/version'] },
    {
      level: 'None',
      users: ['system:apiserver', 'system:kube-controller-manager', 'system:kube-scheduler'],
      verbs: ['get', 'update'],
      resources: [{ group: 'coordination.k8s.io', resources: ['leases'] }],
    },
    {
      level: 'None',
      userGroups: ['system:nodes'],
      verbs: ['get', 'update'],
      resources: [{ group: 'coordination.k8s.io', resources: ['leases'] }],
    },
    {
      level: 'Request',
      verbs: ['create', 'update', 'patch'],
      resources: [{ group: 'rbac.authorization.k8s.io' }],
    },
    { level: 'Metadata' },
  ];
  return dumpYaml({ apiVersion: 'audit.k8s.io/v1', kind: 'Policy', omitStages: ['RequestReceived'], rules });
}

/** An encryption configuration that has no key, and so does what having none does. */
export function plainEncryptionDocument(): string {
  const resources = [{ resources: ['secrets'], providers: [{ identity: {} }] }];
  return dumpYaml({ apiVersion: API_SERVER_CONFIG, kind: 'EncryptionConfiguration', resources });
}

/** An encryption configuration with a new random key. It can still read Secrets that were stored in the clear. */
export function generateEncryptionDocument(): string {
  const secretbox = { keys: [{ name: 'key1', secret: randomBytes(32).toString('base64') }] };
  const resources = [{ resources: ['secrets'], providers: [{ secretbox }, { identity: {} }] }];
  return dumpYaml({ apiVersion: API_SERVER_CONFIG, kind: 'EncryptionConfiguration', resources });
}
