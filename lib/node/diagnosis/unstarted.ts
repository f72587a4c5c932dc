import type { V1Pod } from '@kubernetes/client-node';
import { TkadmError } from '../../base/errors/error.js';
import { NotYet } from '../../base/time/retry.js';
import { valueAt } from '../../base/yaml/value.js';
import { mainContainer } from '../../model/objects/containers.js';
import { manifestPath } from '../../model/paths.js';
import { configEntries, fieldProblem, RUN_AGAIN } from '../../ports/executor/blame.js';
import { essence, shown } from '../../ports/executor/log-lines.js';
import type { NodeOnHost } from './kubelet.js';

const MUST_EXIST = ['Directory', 'File', 'Socket', 'CharDevice', 'BlockDevice'];
const CGROUP_RACE = /cgroups exist and are correctly applied.*no such file or directory/;

/**
 * Why the kubelet has made no container for a static pod, if that is known: an error when waiting cannot help, and
 * a {@link NotYet} when it may.
 * @param earlier lines of the kubelet's log that are about an earlier manifest
 */
export async function whyUnstarted(
  context: NodeOnHost,
  name: string,
  pod: V1Pod,
  earlier: ReadonlySet<string> = new Set(),
): Promise<TkadmError | NotYet | undefined> {
  const { config } = context;
  const failure = (
    reason: string,
    mend: string,
    details: Partial<Pick<TkadmError, 'problems' | 'evidence'>>,
  ): TkadmError =>
    new TkadmError({
      code: 'component-failed',
      message: `${name} cannot start: ${reason}`,
      hint: `${mend}, ${RUN_AGAIN}`,
      ...details,
    });

  const volume = await unmountableVolume(context, pod);
  if (volume) {
    const problems = configEntries(config, name, 'extraVolumes')
      .filter(({ entry }) => valueAt(entry, ['hostPath']) === volume.path)
      .map(({ path }) => fieldProblem(config, path, `mounts ${volume.path}`));
    return failure(
      `its hostPath ${volume.path} ${volume.problem}`,
      `Create ${volume.path}, or correct its path or pathType`,
      { problems },
    );
  }

  const complaints = complaintsAbout(context, name, await kubeletJournal(context)).filter(
    (entry) => !earlier.has(entry),
  );
  const line = complaints.at(-1);
  if (line === undefined) return undefined;
  const evidence = [shown(line)];
  if (/cgroupsPath|systemd slice|cgroup driver/.test(line)) {
    const problems = [fieldProblem(config, 'kubelet.cgroupDriver', "is not the runtime's cgroup driver")];
    const mend = "Make cgroupDriver in the KubeletConfiguration agree with the runtime's SystemdCgroup";
    return failure('the kubelet and the container runtime use different cgroup drivers', mend, { problems, evidence });
  }
  const notYet = (reason: string, hint: string): NotYet =>
    new NotYet(`${name} has not started: ${reason}`, { code: 'component-failed', hint });
  // containerd 2 pulls that image itself, and from 2.3 its message does not say which image it is.
  if (/sandbox image/.test(line) || /CreatePodSandbox.*(failed to pull|initializing source)/.test(line)) {
    const hint = "Load that image, let the runtime reach its registry, or correct it in the runtime's configuration.";
    return notYet(`the runtime cannot get its sandbox image: ${essence(line)}`, hint);
  }
  if (/ErrImage|InvalidImageName/.test(line)) {
    const reason = `its image ${mainContainer(pod)?.image} cannot be had`;
    const field = imageField(config, name);
    if (line.includes('ErrImagePull'))
      return notYet(
        `${reason}: ${essence(line)}`,
        `Load the image, let the runtime reach its registry, or correct ${field}.`,
      );
    const problems = [fieldProblem(config, `cluster.${field}`, 'is part of its name')];
    return failure(reason, 'Load the image, or correct its name', { problems, evidence });
  }
  // These come from the manifest itself.
  if (!line.includes('Error syncing pod') || line.includes('CreateContainerConfigError'))
    return failure(essence(line), `Correct what makes ${manifestPath(name)} so`, { evidence });
  // A busy runtime times out, and then succeeds.
  if (/deadline exceeded|DeadlineExceeded|context canceled|is reserved for|Unavailable/.test(line)) return undefined;
  // Any other failure may be a race, such as with systemd over a cgroup.
  return complaints.length === 1
    ? undefined
    : notYet(essence(line), "Read `journalctl -u kubelet` and the runtime's log.");
}

/**
 * Whether the kubelet has put off all these pods, since systemd removed their parent cgroup while it was still empty.
 * That is a race on cgroup v1. The next try succeeds, but comes only after 10 to 15 seconds.
 */
export async function lostCgroupRace(context: NodeOnHost, names: readonly string[]): Promise<boolean> {
  const journal = await kubeletJournal(context);
  return names.every((name) => CGROUP_RACE.test(complaintsAbout(context, name, journal).at(-1) ?? ''));
}

async function kubeletJournal({ host }: NodeOnHost): Promise<string[]> {
  const invocation = (await host.services.status('kubelet'))?.invocation;
  return host.services.logs('kubelet', { invocation, lines: 2000 });
}

function complaintsAbout({ config }: NodeOnHost, name: string, journal: readonly string[]): string[] {
  return journal.filter(
    (entry) =>
      (entry.includes(`pod="kube-system/${name}-${config.node.name}"`) &&
        /Error syncing pod|Pod admission denied/.test(entry) &&
        !/BackOff/.test(entry)) ||
      (entry.includes(manifestPath(name)) && entry.includes('Could not process manifest')),
  );
}

function imageField(config: NodeOnHost['config'], name: string): string {
  const own = name === 'etcd' ? config.cluster.etcd.local : undefined;
  if (own?.imageTag) return 'etcd.local.imageTag';
  return own?.imageRepository ? 'etcd.local.imageRepository' : 'imageRepository';
}

async function unmountableVolume(
  { host }: NodeOnHost,
  pod: V1Pod,
): Promise<{ path: string; problem: string } | undefined> {
  for (const { path, type = '' } of pod.spec?.volumes?.flatMap(({ hostPath }) => hostPath ?? []) ?? []) {
    const found = await host.stat(path);
    if (!found && MUST_EXIST.includes(type)) return { path, problem: 'does not exist' };
    const wanted = /^(Directory|File|Socket)/.exec(type)?.[1]?.toLowerCase();
    if (found && wanted && found.type !== wanted) return { path, problem: `is not a ${wanted}` };
  }
  return undefined;
}
