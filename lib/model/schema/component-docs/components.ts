// Only the JSON Schema and the generator of the types load this folder, so that other commands start without it.

import { COMPONENT_FIELDS } from '../component-types.js';
import type { GoFields } from '../go-types.js';
import { KUBE_PROXY_DOCS } from './kube-proxy.js';
import { KUBELET_NODE_DOCS } from './kubelet-node.js';
import { KUBELET_POD_DOCS } from './kubelet-pods.js';
import { KUBELET_RESOURCE_DOCS } from './kubelet-resources.js';
import { type FieldDocs, SHARED_DOCS } from './shared.js';

const DOCS = new Map<string, FieldDocs>([
  ['KubeletConfiguration', { ...SHARED_DOCS, ...KUBELET_NODE_DOCS, ...KUBELET_POD_DOCS, ...KUBELET_RESOURCE_DOCS }],
  ['KubeProxyConfiguration', { ...SHARED_DOCS, ...KUBE_PROXY_DOCS }],
]);

export interface DocumentedComponent {
  readonly fields: GoFields;
  readonly docs: FieldDocs;
}

/** The fields of a kind of document with their descriptions, if it is the kubelet's or kube-proxy's. */
export function documentedComponent(kind: string): DocumentedComponent | undefined {
  const [fields, docs] = [COMPONENT_FIELDS.get(kind), DOCS.get(kind)];
  return fields && docs && { fields, docs };
}
