// Label and field selectors, where the API server cannot apply them, as to the objects of a dry run.

import type { KubernetesObject, V1LabelSelector } from '@kubernetes/client-node';
import { TkadmError } from '../../base/errors/error.js';
import { valueAt } from '../../base/yaml/value.js';

export interface Selectors {
  readonly labelSelector?: string;
  readonly fieldSelector?: string;
}

const LABEL_TERM = /^(!?)\s*([\w./-]+)(?:\s*(==?|!=|<|>)\s*([\w.-]*)|\s+(in|notin)\s*\((.*)\))?$/;
const FIELD_TERM = /^([^!=]+)(!=|==?)(.*)$/s;
/** What the API server selects by when an object leaves a field out. Any other field is then empty. */
const FIELD_DEFAULTS: Readonly<Record<string, string>> = {
  'Secret type': 'Opaque',
  'Service spec.type': 'ClusterIP',
  'Namespace status.phase': 'Active',
  'Node spec.unschedulable': 'false',
  'Pod spec.hostNetwork': 'false',
  'Pod spec.restartPolicy': 'Always',
  'Pod spec.schedulerName': 'default-scheduler',
  'Pod status.phase': 'Pending',
};

export function isSelected(object: KubernetesObject, { labelSelector = '', fieldSelector = '' }: Selectors): boolean {
  // A comma ends a term, unless it is inside a label's set of values or escaped in a field's value.
  const labelTerms = labelSelector.trim().match(/(?:\([^)]*\)|[^,])+/g) ?? [];
  const fieldTerms = fieldSelector.match(/(?:\\.|[^,])+/gs) ?? [];
  return labelTerms.every((term) => hasLabel(object, term)) && fieldTerms.every((term) => hasField(object, term));
}

/** The same for a selector in an object's spec. An empty one selects everything, and a missing one nothing. */
export function matchesLabels({ metadata }: KubernetesObject, selector: V1LabelSelector | undefined): boolean {
  if (!selector) return false;
  const labels = new Map(Object.entries(metadata?.labels ?? {}));
  return (
    Object.entries(selector.matchLabels ?? {}).every(([key, value]) => labels.get(key) === value) &&
    (selector.matchExpressions ?? []).every(({ key, operator, values }) => {
      const isListed = values?.length ? values.some((value) => value === labels.get(key)) : labels.has(key);
      return isListed === (operator === 'In' || operator === 'Exists');
    })
  );
}

function hasLabel({ metadata }: KubernetesObject, term: string): boolean {
  const [, not, key = '', comparison, value, membership, set = ''] = LABEL_TERM.exec(term.trim()) ?? refuse(term);
  const actual = new Map(Object.entries(metadata?.labels ?? {})).get(key);
  if (membership) return set.split(',').some((one) => one.trim() === actual) === (membership === 'in');
  if (comparison === '<') return Number(actual || undefined) < Number(value);
  if (comparison === '>') return Number(actual || undefined) > Number(value);
  if (comparison) return (actual === value) === (comparison !== '!=');
  return (actual === undefined) === (not === '!');
}

function hasField(object: KubernetesObject, term: string): boolean {
  const [, path = '', comparison, value = ''] = FIELD_TERM.exec(term) ?? refuse(term);
  const actual = valueAt(object, path.split('.')) ?? FIELD_DEFAULTS[`${object.kind} ${path}`] ?? '';
  return (`${actual}` === value.replace(/\\(.)/gs, '$1')) === (comparison !== '!=');
}

function refuse(term: string): never {
  const hint = 'Write it as you would for kubectl, such as `tier=control-plane`.';
  throw new TkadmError({ code: 'invalid-usage', message: `"${term}" is not a valid selector`, hint });
}
