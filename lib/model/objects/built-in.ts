import type { Collection } from './refs.js';

/** The kinds that every supported Kubernetes serves, so that no request is needed to learn their scope. */
const KINDS: Readonly<Record<string, { readonly namespaced?: string; readonly clusterWide?: string }>> = {
  v1: {
    namespaced: `ConfigMap Endpoints Event LimitRange PersistentVolumeClaim Pod PodTemplate ReplicationController
      ResourceQuota Secret Service ServiceAccount`,
    clusterWide: 'Namespace Node PersistentVolume',
  },
  'admissionregistration.k8s.io/v1': {
    clusterWide: `MutatingWebhookConfiguration ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding
      ValidatingWebhookConfiguration`,
  },
  'apiextensions.k8s.io/v1': { clusterWide: 'CustomResourceDefinition' },
  'apiregistration.k8s.io/v1': { clusterWide: 'APIService' },
  'apps/v1': { namespaced: 'ControllerRevision DaemonSet Deployment ReplicaSet StatefulSet' },
  'authentication.k8s.io/v1': { clusterWide: 'SelfSubjectReview TokenReview' },
  'authorization.k8s.io/v1': {
    namespaced: 'LocalSubjectAccessReview',
    clusterWide: 'SelfSubjectAccessReview SelfSubjectRulesReview SubjectAccessReview',
  },
  'autoscaling/v1': { namespaced: 'HorizontalPodAutoscaler' },
  'autoscaling/v2': { namespaced: 'HorizontalPodAutoscaler' },
  'batch/v1': { namespaced: 'CronJob Job' },
  'certificates.k8s.io/v1': { clusterWide: 'CertificateSigningRequest' },
  'coordination.k8s.io/v1': { namespaced: 'Lease' },
  'discovery.k8s.io/v1': { namespaced: 'EndpointSlice' },
  'events.k8s.io/v1': { namespaced: 'Event' },
  'flowcontrol.apiserver.k8s.io/v1': { clusterWide: 'FlowSchema PriorityLevelConfiguration' },
  'networking.k8s.io/v1': { namespaced: 'Ingress NetworkPolicy', clusterWide: 'IngressClass' },
  'node.k8s.io/v1': { clusterWide: 'RuntimeClass' },
  'policy/v1': { namespaced: 'PodDisruptionBudget' },
  'rbac.authorization.k8s.io/v1': { namespaced: 'Role RoleBinding', clusterWide: 'ClusterRole ClusterRoleBinding' },
  'scheduling.k8s.io/v1': { clusterWide: 'PriorityClass' },
  'storage.k8s.io/v1': {
    namespaced: 'CSIStorageCapacity',
    clusterWide: 'CSIDriver CSINode StorageClass VolumeAttachment',
  },
};

/** Whether a built-in kind has namespaces. Nothing for any other kind. */
export function builtInScope({ apiVersion, kind }: Collection): 'namespaced' | 'clusterWide' | undefined {
  return (['namespaced', 'clusterWide'] as const).find((scope) =>
    KINDS[apiVersion]?.[scope]?.split(/\s+/).includes(kind),
  );
}

/** The kind's name if it is built in, so that a custom kind of the same name, as Knative's Service, is not taken for it. */
export function builtInKind({ apiVersion = '', kind = '' }: Partial<Collection>): string | undefined {
  return builtInScope({ apiVersion, kind }) && kind;
}
