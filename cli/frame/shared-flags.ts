import { choice, integer, list, switches, text, toggle } from './flags.js';

/** Flags that several commands take, each with one meaning. */
export const sharedFlags = {
  'apiserver-advertise-address': text('The IP address at which this API server is reached', {
    default: "that of the default route's interface",
  }),
  'apiserver-bind-port': integer('The port on which this API server listens', { default: '6443' }),
  'cert-dir': text('The folder of certificates and keys', { default: '/etc/kubernetes/pki' }),
  config: text('A kubeadm config file; flags win over what it says'),
  'cri-socket': text("The container runtime's socket", { default: 'the one that is found' }),
  'dry-run': toggle('Show what would change, and change nothing'),
  'feature-gates': switches("kubeadm's feature gates, as Name=true,Other=false"),
  'ignore-preflight-errors': list('Checks whose failure is only a warning, such as Swap, or all'),
  'image-repository': text('The registry of the control-plane images', { default: 'registry.k8s.io' }),
  kubeconfig: text('The credentials for the cluster', { default: '/etc/kubernetes/admin.conf' }),
  'kubernetes-version': text('A version, or a label such as stable-1.34', { default: "the installed kubelet's" }),
  'node-name': text("This node's name", { default: 'the host name' }),
  output: choice('json prints one object, the result or the error', ['text', 'json'], { short: 'o' }),
  patches: text('A folder of patches, each named target[suffix][+strategic|merge|json].yaml or .json'),
  'skip-phases': list('Phases to leave out, such as addon/kube-proxy; a parent covers its children'),
};

type SharedFlags = typeof sharedFlags;

/** Some of the shared flags, to spread into a command's own. */
export function shared<Name extends keyof SharedFlags>(...names: Name[]): Pick<SharedFlags, Name> {
  return Object.fromEntries(names.map((name) => [name, sharedFlags[name]])) as Pick<SharedFlags, Name>;
}

/** kubeadm takes it on every `config` command, so scripts may pass it. */
export const unusedKubeconfig = { kubeconfig: text('Changes nothing, as this command asks no cluster') };
