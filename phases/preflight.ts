import { kubeletConfig } from '../componentconfigs/kubelet.js';
import { releaseForKubelet } from '../lib/base/versions/table.js';
import type { RawDocument } from '../lib/base/yaml/value.js';
import { definePhase, type Phase, type PhaseContext } from '../lib/engine/phase.js';
import { componentImage, pauseImage, requiredImages } from '../lib/model/components/images.js';
import { argValue } from '../lib/model/config/derived.js';
import { runChecks } from '../lib/node/checks/check.js';
import { initChecks, joinChecks } from '../lib/node/checks/node-checks.js';
import { requireRoot } from '../lib/node/checks/root.js';
import { imagePull } from '../lib/node/checks/runtime.js';
import { renderKubeletConfig } from '../lib/node/kubelet/files.js';
import { installedKubeletVersion } from '../lib/node/kubelet/version.js';
import { needsKubelet } from '../lib/ports/executor/port.js';
import { readPatches } from '../lib/ports/files/patches.js';

/** Checks that this host can become the first control plane, and pulls its images. */
export const preflight: Phase = definePhase({
  name: 'preflight',
  summary: 'Check the host and pull images',
  needs: 'host',
  when: needsKubelet,
  run: (context) => checkHost(context, initChecks),
});

/** Checks that this host can join, and pulls the images of a control plane. */
export const joinPreflight: Phase = definePhase({
  name: 'preflight',
  summary: 'Check the host',
  run: (context) => checkHost(context, joinChecks),
});

/** Runs these checks as root, and then pulls a control plane's images: those of the config, unless others are given. */
export async function checkHost(
  context: PhaseContext,
  checksFor: typeof initChecks,
  images?: readonly string[],
): Promise<void> {
  const { config, host, report, history, signal } = context;
  const ignored = config.node.ignorePreflightErrors;
  await requireRoot(host, report, ignored);
  const version = await installedKubeletVersion(host);
  const checks = checksFor(context, {
    version,
    async refusesCgroupV1() {
      const own = renderKubeletConfig(kubeletConfig.resolve(config), await readPatches(host, config, report));
      return refusesCgroupV1(config, version, own);
    },
  });
  await runChecks(checks, report, ignored, signal);
  if (config.node.role === 'worker' || history === 'finished') return;
  await runChecks([imagePull(host, config.node, images ?? imagesOf(config))], report, ignored, signal);
}

function imagesOf({ cluster, node }: PhaseContext['config']): string[] {
  return node.role === 'etcd' ? [pauseImage(cluster), componentImage(cluster, 'etcd')] : requiredImages(cluster);
}

/** Whether a kubelet of this version would refuse cgroup v1, with this node's flags and its own config. */
export function refusesCgroupV1(
  config: PhaseContext['config'],
  version: string | undefined,
  { failCgroupV1 }: RawDocument,
): boolean {
  const flag = argValue(config.node.kubeletExtraArgs, 'fail-cgroupv1');
  if (flag !== undefined) return !/^(false|f|0)$/i.test(flag);
  if (typeof failCgroupV1 === 'boolean') return failCgroupV1;
  return version !== undefined && releaseForKubelet(version).kubeletFailsOnCgroupV1;
}
