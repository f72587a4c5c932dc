import { load, loadAll } from 'js-yaml';
import { releaseFor } from '../../lib/base/versions/table.js';
import { isRecord } from '../../lib/base/yaml/value.js';
import { eventually, type TestHost } from '../hosts/index.js';
import type { CertificateContext } from './certificates.js';
import { isEmptyMap, kubeconfigMeaning, linesOf, rewrite } from './meaning.js';

const KINDS =
  'nodes,configmaps,secrets,services,serviceaccounts,deployments,daemonsets,roles,rolebindings,clusterroles,clusterrolebindings';
const BOOKKEEPING = /^(status|metadata\.(uid|resourceVersion|creationTimestamp|generation|managedFields))$/;
const SIGNATURE = /^data\.jws-kubeconfig-/;
const COMPONENT_TEXTS = ['data.kubelet', 'data.config.conf', 'data.kubeconfig.conf'];
/** kubeadm prints before it adds the hash, and before the server fills in a subject's group. */
const ADDED_LATER = /^ConfigMap .*\.metadata\.annotations$|\.subjects\[]\.apiGroup$/;

interface Listed {
  kind: string;
  metadata: { name: string; namespace?: string; labels?: Record<string, string> };
}

/** Kubernetes makes these itself, some of them a while after init. */
function isBuiltIn({ kind, metadata: { name, labels } }: Listed): boolean {
  if (kind === 'ServiceAccount')
    return /^default$|-(controller|collector|signer|cleaner|publisher|autoscaler|approver)$/.test(name);
  return (
    labels?.['kubernetes.io/bootstrapping'] === 'rbac-defaults' ||
    /^(kube-root-ca\.crt|extension-apiserver-|kube-apiserver-legacy-)/.test(name)
  );
}

/** The meaning of each object that init made or changed, by kind and name. */
export async function objectsIn(host: TestHost): Promise<Record<string, unknown>> {
  const list = async (): Promise<string | false> => {
    const text = await host.kubectl('get', KINDS, '--all-namespaces', '--output=json');
    // The controller manager adds these a moment after init ends.
    const late = ['jws-kubeconfig-', 'deployment.kubernetes.io/revision', '"podCIDR"', 'node.alpha.kubernetes.io/ttl'];
    return late.every((word) => text.includes(word)) && text;
  };
  const { items }: { items: Listed[] } = JSON.parse(
    String(await eventually(list, { what: 'the controllers to settle' })),
  );
  const context = {
    authorities: new Map([['the CA', await host.readFile('/etc/kubernetes/pki/ca.crt')]]),
    now: Date.now(),
  };
  return meaningsOf(
    items.filter((item) => !isBuiltIn(item)),
    context,
  );
}

/** Of the accounts that tkadm makes for the controller manager, those that it has not made itself in this cluster. */
export async function accountsMadeEarlyButUnwanted(host: TestHost, version: string): Promise<string[]> {
  const list = async (): Promise<string[]> =>
    (await host.kubectl('get', 'serviceaccounts', '-n=kube-system', '-o=jsonpath={.items[*].metadata.name}')).split(
      ' ',
    );
  // The controller that makes this one works only once all have started.
  await eventually(async () => (await list()).includes('default'), { what: 'the controllers to start' });
  const accounts = await list();
  return releaseFor(`v${version}`).controllerAccounts.filter((name) => !accounts.includes(name));
}

function meaningsOf(items: readonly Listed[], context: Omit<CertificateContext, 'key'>): Record<string, unknown> {
  function fieldMeaning(value: unknown, path: string): unknown {
    if (BOOKKEEPING.test(path)) return undefined;
    if (SIGNATURE.test(path)) return 'present';
    // The node controller adds and removes these as the kubelet reports.
    if (path === 'spec.taints' && Array.isArray(value))
      return value.filter((taint) => !(isRecord(taint) && String(taint.key).startsWith('node.kubernetes.io/')));
    if (typeof value !== 'string') return value;
    if (path === 'data.expiration') return Math.round((Date.parse(atob(value)) - context.now) / 3_600_000);
    if (COMPONENT_TEXTS.includes(path)) return linesOf(value);
    if (path === 'data.kubeconfig') return kubeconfigMeaning(value, context);
    return path === 'data.ClusterConfiguration' ? load(value) : value;
  }

  return Object.fromEntries(
    items.map((item) => [
      `${item.kind} ${item.metadata.namespace ?? ''}/${item.metadata.name}`,
      rewrite(item, fieldMeaning),
    ]),
  );
}

/** The meaning of each object that `--print-manifest` printed, without the zero values that the server would drop. */
export function printedObjects(output: string): unknown {
  // With patches, kubeadm prints its progress among them, and no line break after the first marker.
  const text = output.replace(/^\[\w+].*/gm, '').replace(/^---(?=\w)/gm, '---\n');
  const items = loadAll(text).filter(isRecord) as unknown as Listed[];
  const isImplied = (value: unknown, path: string): boolean =>
    value === null ||
    ADDED_LATER.test(path) ||
    (path.endsWith('.readOnly') && !value) ||
    (path.endsWith('.resources') && isEmptyMap(value));
  const meanings = meaningsOf(items, { authorities: new Map(), now: Date.now() });
  return rewrite(meanings, (value, path) => (isImplied(value, path) ? undefined : value));
}
