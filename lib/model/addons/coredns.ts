import type {
  KubernetesObject,
  V1ClusterRole,
  V1ConfigMap,
  V1Container,
  V1Deployment,
  V1Service,
} from '@kubernetes/client-node';
import { componentImage } from '../components/images.js';
import { dnsServiceIp } from '../config/derived.js';
import type { ResolvedCluster } from '../config/resolved.js';
import { RBAC_VERSION } from '../objects/rbac.js';
import { SYSTEM_NAMESPACE } from '../objects/refs.js';
import { addonIdentity } from './service-account.js';

const NAME = 'coredns';
const ROLE = 'system:coredns';
/** CoreDNS took over the label and the Service of the DNS server before it. */
const APP = 'kube-dns';
const METRICS_PORT = 9153;
const SERVED_PORTS = [
  { name: 'dns', port: 53, protocol: 'UDP' },
  { name: 'dns-tcp', port: 53, protocol: 'TCP' },
  { name: 'metrics', port: METRICS_PORT, protocol: 'TCP' },
] as const;

/** The ConfigMap with the Corefile. */
export function coreDnsConfigMap({ networking: { dnsDomain } }: ResolvedCluster): V1ConfigMap {
  const corefile = `.:53 {
    errors
    health {
       lameduck 5s
    }
    ready
    kubernetes ${dnsDomain} in-addr.arpa ip6.arpa {
       pods insecure
       fallthrough in-addr.arpa ip6.arpa
       ttl 30
    }
    prometheus :${METRICS_PORT}
    forward . /etc/resolv.conf {
       max_concurrent 1000
    }
    cache 30 {
       disable success ${dnsDomain}
       disable denial ${dnsDomain}
    }
    loop
    reload
    loadbalance
}
`;
  const metadata = { name: NAME, namespace: SYSTEM_NAMESPACE };
  return { apiVersion: 'v1', kind: 'ConfigMap', metadata, data: { Corefile: corefile } };
}

/** CoreDNS's ServiceAccount and its rights. */
export function coreDnsRbac(): KubernetesObject[] {
  const verbs = ['list', 'watch'];
  const role: V1ClusterRole = {
    apiVersion: RBAC_VERSION,
    kind: 'ClusterRole',
    metadata: { name: ROLE },
    rules: [
      { apiGroups: [''], resources: ['endpoints', 'services', 'pods', 'namespaces'], verbs },
      { apiGroups: ['discovery.k8s.io'], resources: ['endpointslices'], verbs },
    ],
  };
  return [role, ...addonIdentity(NAME, { binding: ROLE, role: ROLE })];
}

/** The Service at the address that kubelets give to pods. */
export function coreDnsService(cluster: ResolvedCluster): V1Service {
  return {
    apiVersion: 'v1',
    kind: 'Service',
    metadata: {
      name: APP,
      namespace: SYSTEM_NAMESPACE,
      labels: { 'k8s-app': APP, 'kubernetes.io/cluster-service': 'true', 'kubernetes.io/name': 'CoreDNS' },
      annotations: { 'prometheus.io/port': String(METRICS_PORT), 'prometheus.io/scrape': 'true' },
    },
    spec: {
      clusterIP: dnsServiceIp(cluster),
      selector: { 'k8s-app': APP },
      ports: SERVED_PORTS.map((port) => ({ ...port, targetPort: port.port })),
    },
  };
}

/** The Deployment, before any patches. */
export function coreDnsDeployment(cluster: ResolvedCluster, replicas = 2): V1Deployment {
  const labels = { 'k8s-app': APP };
  const apart = {
    labelSelector: { matchExpressions: [{ key: 'k8s-app', operator: 'In', values: [APP] }] },
    topologyKey: 'kubernetes.io/hostname',
  };
  return {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name: NAME, namespace: SYSTEM_NAMESPACE, labels },
    spec: {
      replicas,
      selector: { matchLabels: labels },
      strategy: { type: 'RollingUpdate', rollingUpdate: { maxUnavailable: 1 } },
      template: {
        metadata: { labels },
        spec: {
          serviceAccountName: NAME,
          priorityClassName: 'system-cluster-critical',
          dnsPolicy: 'Default',
          nodeSelector: { 'kubernetes.io/os': 'linux' },
          affinity: {
            podAntiAffinity: {
              preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 100, podAffinityTerm: apart }],
            },
          },
          tolerations: [
            { key: 'CriticalAddonsOnly', operator: 'Exists' },
            { key: 'node-role.kubernetes.io/control-plane', effect: 'NoSchedule' },
          ],
          containers: [container(componentImage(cluster, NAME))],
          volumes: [
            { name: 'config-volume', configMap: { name: NAME, items: [{ key: 'Corefile', path: 'Corefile' }] } },
          ],
        },
      },
    },
  };
}

function container(image: string): V1Container {
  return {
    name: NAME,
    image,
    imagePullPolicy: 'IfNotPresent',
    args: ['-conf', '/etc/coredns/Corefile'],
    volumeMounts: [{ name: 'config-volume', mountPath: '/etc/coredns', readOnly: true }],
    resources: { limits: { memory: '170Mi' }, requests: { cpu: '100m', memory: '70Mi' } },
    ports: [
      ...SERVED_PORTS.map(({ name, port, protocol }) => ({ name, containerPort: port, protocol })),
      { name: 'liveness-probe', containerPort: 8080, protocol: 'TCP' },
      { name: 'readiness-probe', containerPort: 8181, protocol: 'TCP' },
    ],
    livenessProbe: {
      httpGet: { path: '/health', port: 'liveness-probe', scheme: 'HTTP' },
      initialDelaySeconds: 60,
      timeoutSeconds: 5,
      successThreshold: 1,
      failureThreshold: 5,
    },
    readinessProbe: { httpGet: { path: '/ready', port: 'readiness-probe', scheme: 'HTTP' } },
    securityContext: {
      allowPrivilegeEscalation: false,
      capabilities: { add: ['NET_BIND_SERVICE'], drop: ['ALL'] },
      readOnlyRootFilesystem: true,
    },
  };
}
