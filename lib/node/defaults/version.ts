import { messageOf, TkadmError } from '../../base/errors/error.js';
import { withDeadline } from '../../base/time/retry.js';
import { NEWEST_VERIFIED_VERSION } from '../../base/versions/table.js';
import { isVersionLabel, tryParseVersion } from '../../base/versions/version.js';
import type { PhaseContext } from '../../engine/phase.js';
import type { Config } from '../../model/config/config.js';
import { locate } from '../../model/config/locate.js';
import { download } from '../../ports/host/download.js';
import { installedKubeletVersion } from '../kubelet/version.js';

const RELEASES_URL = 'https://dl.k8s.io/release';
/** As in kubeadm. */
const LOOKUP_TIMEOUT = 10_000;

type Context = Pick<PhaseContext, 'host' | 'report' | 'signal'>;

/** The exact version for a config that names none, or only a label such as `stable-1.34`. An earlier answer holds. */
export async function defaultVersion(context: Context, given: Config, earlier?: string): Promise<string | undefined> {
  const wanted = given.cluster?.kubernetesVersion;
  if (wanted && (typeof wanted !== 'string' || !isVersionLabel(wanted))) return undefined;
  if (earlier && fitsLabel(earlier, wanted ?? '')) return earlier;
  if (wanted) return resolveLabel(context, given, wanted);
  const installed = await kubeletRelease(context);
  const origin = installed ? "the installed kubelet's" : 'the newest that tkadm is verified with';
  context.report.info(`No Kubernetes version was given, so it is ${installed ?? NEWEST_VERIFIED_VERSION}, ${origin}`);
  return installed ?? NEWEST_VERIFIED_VERSION;
}

/** A vendor's suffix, such as `-eks-1`, is in no image's tag. */
async function kubeletRelease({ host }: Context): Promise<string | undefined> {
  return /^v\d+\.\d+\.\d+(-(alpha|beta|rc)\.\d+)?/.exec((await installedKubeletVersion(host)) ?? '')?.[0];
}

async function resolveLabel(context: Context, given: Config, label: string): Promise<string> {
  const { host, report, signal } = context;
  let reason: string;
  try {
    const { status, body } = await withDeadline(signal, LOOKUP_TIMEOUT, (deadline) =>
      download(host, `${RELEASES_URL}/${label}.txt`, deadline),
    );
    const version = body.toString().trim();
    if (status === 200 && tryParseVersion(version)) return version;
    reason = status === 200 ? 'the answer is not a version' : `the server answered ${status}`;
  } catch (error) {
    signal.throwIfAborted();
    reason = messageOf(error);
  }
  const installed = await kubeletRelease(context);
  if (installed && fitsLabel(installed, label)) {
    report.warn(`Cannot look up ${label} (${reason}), so it is taken as ${installed}, the installed kubelet's version`);
    return installed;
  }
  const message = `cannot look up ${label} (${reason}), and no installed kubelet matches it`;
  const hint = `Give an exact version, such as ${NEWEST_VERIFIED_VERSION}.`;
  const problem = { subject: 'kubernetesVersion', location: locate(given, 'cluster.kubernetesVersion'), message, hint };
  throw new TkadmError({
    code: 'invalid-config',
    message: 'The kubernetesVersion cannot be resolved',
    problems: [problem],
  });
}

function fitsLabel(version: string, label: string): boolean {
  const series = /-(\d+(?:\.\d+)?)$/.exec(label)?.[1];
  return series === undefined || version.startsWith(`v${series}.`);
}
