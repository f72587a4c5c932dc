// Adds a cloud-controller-manager to the control plane. Either executor runs it:
//   await run(withCloudControllerManager(cloud), { config: withExternalCloud(config, 'init') });
//   await run(join, { config: withExternalCloud(joinConfig, 'join') });
//   await startControlPlane({ workflow: withCloudControllerManager(cloud) });
import {
  type Component,
  type Config,
  definePhase,
  type InitResult,
  insertAfter,
  mergeConfig,
  type Workflow,
} from 'tkadm';
import { componentKubeconfig, init } from 'tkadm/phases';

const name = 'cloud-controller-manager';
const user = `system:${name}`;
const RBAC = 'rbac.authorization.k8s.io';

/** Has a kubelet leave its Node tainted until the cloud-controller-manager has seen it. Every node needs it. */
export function withExternalCloud(config: Config, workflow: 'init' | 'join'): Config {
  // In a merge one list replaces the other, so the config's own flags are repeated.
  const own = config[workflow]?.nodeRegistration?.kubeletExtraArgs ?? [];
  const kubeletExtraArgs = [
    ...own.filter((arg) => arg.name !== 'cloud-provider'),
    { name: 'cloud-provider', value: 'external' },
  ];
  return mergeConfig(config, { [workflow]: { nodeRegistration: { kubeletExtraArgs } } });
}

const kubeconfig = componentKubeconfig({ component: name, user });

const rbac = definePhase({
  name: 'rbac',
  summary: `Give the ${name} its rights`,
  async run({ cluster }) {
    const metadata = { name: user };
    // Enough for the node controllers. Add what your provider's other controllers need.
    const rules = [
      {
        apiGroups: [''],
        resources: ['nodes', 'nodes/status'],
        verbs: ['get', 'list', 'watch', 'update', 'patch', 'delete'],
      },
      { apiGroups: [''], resources: ['events'], verbs: ['create', 'update', 'patch'] },
      { apiGroups: ['coordination.k8s.io'], resources: ['leases'], verbs: ['get', 'create', 'update'] },
    ];
    const roleRef = { apiGroup: RBAC, kind: 'ClusterRole', name: user };
    const subjects = [{ apiGroup: RBAC, kind: 'User', name: user }];
    await cluster.ensure({ apiVersion: `${RBAC}/v1`, kind: 'ClusterRole', metadata, rules });
    await cluster.ensure({ apiVersion: `${RBAC}/v1`, kind: 'ClusterRoleBinding', metadata, roleRef, subjects });
  },
});

/** Your provider's name, its image and program, and whatever they need mounted. */
export type Cloud = { readonly provider: string } & Pick<Component, 'image' | 'program' | 'mounts'>;

export function withCloudControllerManager({ provider, image, program, mounts = [] }: Cloud): Workflow<InitResult> {
  const start = definePhase({
    name: 'start',
    summary: `Start the ${name}`,
    async run({ executor }) {
      const { path } = kubeconfig;
      const port = await executor.port({ name, usual: 10258 });
      const flags = {
        'cloud-provider': provider,
        kubeconfig: path,
        'bind-address': '127.0.0.1',
        'secure-port': `${port}`,
      };
      await executor.ensure({
        name,
        image,
        program,
        args: Object.entries(flags).map(([name, value]) => ({ name, value })),
        mounts: [...mounts, { name: 'kubeconfig', hostPath: path, mountPath: path, readOnly: true }],
        health: { url: `https://127.0.0.1:${port}/healthz` },
      });
      await executor.waitUntilHealthy([name]);
    },
  });
  const phase = definePhase({ name, summary: `Set up the ${name}`, children: [kubeconfig.phase, rbac, start] });
  return insertAfter(init, 'wait-control-plane', phase);
}
