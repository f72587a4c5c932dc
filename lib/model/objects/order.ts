import { builtInKind } from './built-in.js';
import { groupOf } from './definitions.js';
import type { Collection } from './refs.js';

/** Each row needs only those above it. Other built-in kinds, such as workloads, follow, and then custom kinds. */
const EARLY = [
  ['Namespace', 'CustomResourceDefinition'],
  [
    'ClusterRole',
    'IngressClass',
    'LimitRange',
    'PriorityClass',
    'ResourceQuota',
    'Role',
    'RuntimeClass',
    'ServiceAccount',
    'StorageClass',
  ],
  [
    'ClusterRoleBinding',
    'ConfigMap',
    'NetworkPolicy',
    'PersistentVolume',
    'PersistentVolumeClaim',
    'RoleBinding',
    'Secret',
    'Service',
  ],
];

/** They put something in the way of requests, which would fail until it runs. */
const LAST = [
  'APIService',
  'MutatingWebhookConfiguration',
  'ValidatingAdmissionPolicyBinding',
  'ValidatingWebhookConfiguration',
];

/**
 * The items in the order in which to apply them. Those of one stage can be applied at once. Each custom kind is a stage
 * of its own, in the order of the files, since nothing else tells which needs which.
 */
export function inStages<T>(items: readonly T[], typeOf: (item: T) => Collection): T[][] {
  const custom = new Map<string, number>();
  function stageOf(type: Collection): number {
    const kind = builtInKind(type);
    if (kind && LAST.includes(kind)) return Number.MAX_SAFE_INTEGER;
    if (kind) return [...EARLY, [kind]].findIndex((row) => row.includes(kind));
    const key = `${groupOf(type.apiVersion)}/${type.kind}`;
    const stage = custom.get(key) ?? EARLY.length + 1 + custom.size;
    custom.set(key, stage);
    return stage;
  }
  const stages = items.map((item) => stageOf(typeOf(item)));
  return [...new Set(stages)].sort((a, b) => a - b).map((stage) => items.filter((_, at) => stages[at] === stage));
}
