import type { KubernetesObject, V1Container, V1DaemonSet } from '@kubernetes/client-node';
import { valueAt } from '../../base/yaml/value.js';

/** These write to the CNI's folders too, and give pods no network. */
const ONLY_ADDS = /multus|istio|linkerd|kuma|consul|whereabouts|sriov/;
/** kube-router can be only a firewall or a service proxy, beside another network. */
const NO_ROUTING = /^--(run-router|enable-cni)=false$/;

/** Whether these objects install a pod network, so that nodes will become Ready. */
export function bringsNetwork(objects: readonly KubernetesObject[]): boolean {
  return objects.some((object) => isCalicoInstallation(object) || isNetworkAgent(object));
}

function isCalicoInstallation(object: KubernetesObject): boolean {
  if (object.kind !== 'Installation' || !object.apiVersion?.startsWith('operator.tigera.io/')) return false;
  // With another type, Calico only enforces policy on a network that is installed separately.
  return (valueAt(object, ['spec', 'cni', 'type']) ?? 'Calico') === 'Calico';
}

function isNetworkAgent(object: KubernetesObject): boolean {
  if (object.kind !== 'DaemonSet') return false;
  const { containers, volumes } = (object as V1DaemonSet).spec?.template?.spec ?? {};
  const configuresCni = itemsOf(volumes).some(({ hostPath }) => /\/cni(\/|$)|\/net\.d\/?$/.test(`${hostPath?.path}`));
  return configuresCni && !itemsOf(containers).some(isNoNetwork);
}

function isNoNetwork({ name, image, command, args }: V1Container): boolean {
  return (
    ONLY_ADDS.test(`${name} ${image}`) || [...itemsOf(command), ...itemsOf(args)].some((word) => NO_ROUTING.test(word))
  );
}

/** The API server has not checked these objects yet, and it is the one to say what is wrong with them. */
function itemsOf<T>(list: readonly T[] | undefined): T[] {
  return Array.isArray(list) ? list.filter(Boolean) : [];
}
