// What runs on this host: the runtime, the kubelet and the static pods.

import { messageOf } from '../../base/errors/error.js';
import { kubeletSkewProblem } from '../../base/versions/skew.js';
import { catalogEntry } from '../../model/components/catalog.js';
import { pauseImage, tagOf } from '../../model/components/images.js';
import { kubeconfigPath, manifestPath } from '../../model/paths.js';
import { kubeletProbe, podProbe } from '../../node/diagnosis/health.js';
import { cgroupDriverProblem, kubeletVerdict } from '../../node/diagnosis/kubelet.js';
import { whyUnstarted } from '../../node/diagnosis/unstarted.js';
import { lacksConfig, runsNoPods } from '../../node/kubelet/service.js';
import { installedKubeletVersion } from '../../node/kubelet/version.js';
import { containersOf } from '../../node/rollout/containers.js';
import { error, type Finding, PATIENCE, type StatusContext, warning } from './check.js';
import { rejectionOfKubelet } from './cluster.js';
import { crashOf } from './restarts.js';

export async function runtimeStatus(context: StatusContext): Promise<Finding> {
  const { config, host, hasStoredConfig } = context;
  const runtime = host.runtime(config.node.criSocket);
  const [{ name, version }, { conditions, sandboxImage }] = await Promise.all([runtime.version(), runtime.status()]);
  const problems = conditions
    .filter(({ type, ok }) => type === 'RuntimeReady' && !ok)
    .map(({ message, reason }) =>
      error(`The runtime is not ready: ${message || reason}`, 'Read its log, and restart it.'),
    );
  const wanted = pauseImage(config.cluster);
  if (hasStoredConfig && sandboxImage && sandboxImage !== wanted) {
    const message = `The runtime starts pods with ${sandboxImage}, and \`config images list\` has ${wanted}: where only the listed images are at hand, no pod starts`;
    problems.push(warning(message, `Set the runtime's sandbox image to ${wanted}, and restart it.`));
  }
  const drivers = await cgroupDriverProblem(context);
  return {
    detail: `${name} ${version}`,
    problems: [...problems, ...(drivers ? [warning(drivers.message, drivers.hint)] : [])],
  };
}

export async function kubeletStatus(context: StatusContext): Promise<Finding> {
  const { host, signal } = context;
  const [rejection, unit, health] = await Promise.all([
    rejectionOfKubelet(context),
    host.services.status('kubelet'),
    kubeletProbe(host, PATIENCE).then((ask) => ask(signal)),
  ]);
  if (await lacksConfig(host)) {
    const message = (await runsNoPods(host))
      ? "The kubelet's service does not pass it this node's config, so it runs no pods"
      : "The kubelet's service no longer passes it this node's config, as when kubeadm's package is removed. Its next start will end every pod";
    return { detail: 'no config', problems: [error(message, 'Run `tkadm apply`, which adds a drop-in that does.')] };
  }
  if (rejection) return { detail: 'rejected', problems: [rejection] };
  if (health === true) {
    const isForgotten = unit?.exists && !unit.enabled;
    return {
      detail: 'running',
      problems: isForgotten ? [warning('The kubelet will not start at boot', 'Run `systemctl enable kubelet`.')] : [],
    };
  }
  if (unit?.failed) {
    const { line } = await kubeletVerdict(host, unit.invocation);
    return {
      detail: 'failing',
      problems: [error(`The kubelet exits: ${line}`, 'Correct that, and run `systemctl restart kubelet`.')],
    };
  }
  if (unit?.active)
    return {
      detail: 'not healthy',
      problems: [error(`The kubelet runs, but ${health}`, 'Read `journalctl -u kubelet`.')],
    };
  return { detail: 'stopped', problems: [error('The kubelet is stopped', 'Run `systemctl start kubelet`.')] };
}

export async function componentStatus(context: StatusContext, name: string): Promise<Finding> {
  const { config, host, signal, observed } = context;
  const [pod, damage] = [observed.manifests.get(name), observed.damage.get(manifestPath(name))];
  if (damage)
    return {
      detail: 'unreadable manifest',
      problems: [error(damage.message, damage.hint ?? 'Correct that in the file.')],
    };
  if (!pod)
    return {
      detail: 'missing',
      problems: [
        error(
          `There is no ${manifestPath(name)}`,
          'Put it back, or write it again with its phase of `tkadm init phase`.',
        ),
      ],
    };
  for (const path of catalogEntry(name)?.files?.(config.cluster) ?? []) {
    if (await host.stat(path)) continue;
    const message = `There is no ${path}, so ${name} cannot start again`;
    return { detail: 'lacks a file', problems: [error(message, 'Copy it from another control plane or a backup.')] };
  }
  const health = await podProbe(context, pod, kubeconfigPath('admin'), { within: PATIENCE })(signal).catch(messageOf);
  const crash = await crashOf(context, name);
  if (crash) {
    const restarts = crash.restarts > 1 ? `, and has been restarted ${crash.restarts} times` : '';
    const hint = `Correct that in ${manifestPath(name)}, after any problem above.`;
    return { detail: `crashing${restarts}`, problems: [error(`${name} exits: ${crash.line}`, hint)] };
  }
  if (health === true) return { detail: `healthy, ${tagOf(pod)}` };

  const [newest] = await containersOf(context, name).catch(() => []);
  const obstacle = newest?.state === 'running' ? undefined : await whyUnstarted(context, name, pod);
  const hint = `Mend any problem above first, then read its log in /var/log/pods/kube-system_${name}-*.`;
  return { detail: 'not healthy', problems: [error(obstacle?.message ?? `${name} is not healthy: ${health}`, hint)] };
}

export async function versionStatus({ config, host, observed, hasStoredConfig }: StatusContext): Promise<Finding> {
  const pods = observed.manifests;
  const kubelet = await installedKubeletVersion(host);
  const controlPlane = config.cluster.kubernetesVersion;
  const isKnown = hasStoredConfig || pods.has('kube-apiserver');
  const skew = kubelet && isKnown ? kubeletSkewProblem({ kubelet, controlPlane }) : undefined;
  const behind = [...pods].filter(
    ([name, pod]) => isKnown && name !== 'etcd' && tagOf(pod) !== controlPlane.replace('+', '_'),
  );
  return {
    detail: `cluster ${isKnown ? controlPlane : 'unknown'}, kubelet ${kubelet ?? 'unknown'}`,
    problems: [
      ...(skew ? [error(skew.message.replace(/^t/, 'T'), skew.hint)] : []),
      ...behind.map(([name, pod]) =>
        warning(`${name} is at ${tagOf(pod)}, and the cluster at ${controlPlane}`, 'Run `tkadm upgrade node`.'),
      ),
    ],
  };
}
