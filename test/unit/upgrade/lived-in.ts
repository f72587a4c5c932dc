import { chartCourse } from '../../../lib/engine/course.js';
// A control plane as kubeadm leaves it, with no records of tkadm's, in a cluster that has only its ConfigMaps.

import type { ExecutionContext } from 'ava';
import { kubeletConfig } from '../../../componentconfigs/kubelet.js';
import { dumpYaml } from '../../../lib/base/yaml/dump.js';
import { mergePatch } from '../../../lib/base/yaml/merge.js';
import { parseYaml } from '../../../lib/base/yaml/parse.js';
import { withSession } from '../../../lib/engine/session.js';
import type { Config } from '../../../lib/index.js';
import { dumpClusterConfiguration } from '../../../lib/model/documents/stored.js';
import { KUBELET_CONFIG, manifestPath, REPLACED_DIRECTORY } from '../../../lib/model/paths.js';
import { manifestSteps } from '../../../lib/node/changes/manifests.js';
import { openNode } from '../../../lib/node/changes/open.js';
import { ensureKubeletFiles } from '../../../lib/node/kubelet/files.js';
import { writeChanges } from '../../../lib/node/rollout/step.js';
import { readClusterConfiguration } from '../../../lib/node/stored/cluster-config.js';
import { describeNode } from '../../../lib/operations/config/export.js';
import { reissueSteps } from '../../../phases/apply/certificates.js';
import { kubeletSteps } from '../../../phases/apply/kubelet.js';
import { apply, upgradeNode } from '../../../phases/index.js';
import { prepareApply } from '../../../phases/workflows/apply/prepare.js';
import { configOf, contextOf, controlPlaneFiles } from './support.js';

export const args = (flags: Record<string, string>) => ({
  extraArgs: Object.entries(flags).map(([name, value]) => ({ name, value })),
});

/** A cluster that keeps what is written to it, by kind and name. */
export function storingCluster(config: Config) {
  const resolved = configOf(config);
  const objects = new Map<string, object>([
    ['ConfigMap/kubeadm-config', { data: { ClusterConfiguration: dumpClusterConfiguration(resolved.cluster) } }],
    ['ConfigMap/kubelet-config', kubeletConfig.configMap(resolved)],
  ]);
  const merge = (key: string, change: object) => void objects.set(key, mergePatch(objects.get(key), change) as object);
  const cluster = {
    get: async ({ kind, name }) => objects.get(`${kind}/${name}`),
    list: async () => [],
    ensure: async (object) => merge(`${object.kind}/${object.metadata.name}`, object),
    update: async ({ kind, name }, change) => merge(`${kind}/${name}`, change(objects.get(`${kind}/${name}`) ?? {})),
    probe: async () => ({ headers: {} }),
    using: () => cluster,
  };
  return cluster;
}

export async function livedIn(t: ExecutionContext, given: Config = {}, cluster = undefined) {
  const config = { ...given, cluster: { encryptionAlgorithm: 'ECDSA-P256' as const, ...given.cluster } };
  const shared = cluster ?? storingCluster(config);
  const kubelet = config.cluster.kubernetesVersion;
  const { options, warnings } = await controlPlaneFiles(t, config, { kubelet, cri: { ListContainers: () => ({}) } });
  const infos: string[] = [];
  // A host in memory keeps no times. Here each write is a millisecond after the one before, an hour ago.
  const times = new Map<string, number>();
  const start = Date.now() - 3_600_000;
  let writes = 0;
  const host = {
    ...options.host,
    writeFile: (path, ...rest) =>
      options.host.writeFile(path, ...rest).then(() => void times.set(path, start + ++writes)),
    stat: (path) => options.host.stat(path).then((stat) => stat && { ...stat, modifiedAt: times.get(path) ?? start }),
  };
  const onEvent = (event) => (event.kind === 'info' ? infos.push(event.message) : options.onEvent?.(event));
  const within = (act, more = {}) =>
    withSession({ ...options, host, onEvent, ...more }, (session) =>
      act({ ...contextOf(session, configOf(config)), cluster: shared, options: {}, keys: session.keys }),
    );
  await within(({ host, config }) => ensureKubeletFiles(host, config, kubeletConfig.resolve(config)));

  const pathOf = (name: string) =>
    name === 'kubelet' ? KUBELET_CONFIG : name.startsWith('/') ? name : manifestPath(name);
  const text = (name: string) => within(({ host }) => host.readText(pathOf(name)));
  const write = (name: string, content: string) =>
    within(({ host }) => host.ensureFile({ path: pathOf(name), content, mode: 0o600 }));
  const opened = async (context) => {
    const { observed, node, stored } = await openNode(context, {});
    return { observed, context: { ...context, config: { cluster: stored, node, given: {} } } };
  };

  return {
    cluster: shared,
    warnings,
    infos,
    text,
    write,
    /** The texts of the files that were saved before they were overwritten. */
    copies: () =>
      within(async ({ host }) =>
        Promise.all(
          ((await host.list(REPLACED_DIRECTORY)) ?? []).map((name) => host.readText(`${REPLACED_DIRECTORY}/${name}`)),
        ),
      ),
    /** `change` gets the component's container, or the kubelet's config, and then the whole document. */
    async edit(name: string, change) {
      const document = Object(parseYaml(await text(name), name));
      change(document.spec?.containers[0] ?? document, document);
      await write(name, dumpYaml(document));
    },
    /** Writes what apply would, and returns the names of what it would restart. */
    apply: (file: Config = {}, { prune = false, dryRun = false, skip = [] } = {}) =>
      within(
        async (base) => {
          const phases = chartCourse(apply, { skip }).paths;
          const prepared = await prepareApply({ ...base, options: { prune }, given: file, phases });
          const context = { ...base, options: { prune }, config: prepared.config };
          const stored = await readClusterConfiguration(shared);
          const steps = [
            ...(await kubeletSteps(context)),
            ...(await manifestSteps(context, stored, 'same', { prune })),
            ...(await reissueSteps(context)),
          ];
          for (const { files } of steps) await writeChanges(context.host, files);
          for (const name of dryRun ? [] : ['upload-config', 'record'])
            await apply.phases.find((phase) => phase.name === name).run(context);
          return steps.map(({ name }) => name);
        },
        { dryRun },
      ),
    /** Writes the files of an upgrade. */
    upgrade: (kubernetesVersion = 'v1.34.3') =>
      within(async (base) => {
        const { context: before } = await opened(base);
        const stored = before.config.cluster;
        const context = { ...before, config: { ...before.config, cluster: { ...stored, kubernetesVersion } } };
        for (const { files } of await manifestSteps(context, stored, 'release'))
          await writeChanges(context.host, files);
        await upgradeNode.phases.find(({ name }) => name === 'kubelet-config').run(context);
      }),
    export: () =>
      within(async (base) => {
        const { context, observed } = await opened(base);
        return describeNode(context, observed, {});
      }),
  };
}
