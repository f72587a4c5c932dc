// RSA keys are slow to make, and the kubelet and etcd need only five of the sixteen. On a blank host, init starts each
// program as soon as it has its own files.

import { codeOf } from '../../../lib/base/errors/error.js';
import { NotYet, retry } from '../../../lib/base/time/retry.js';
import type { PhaseContext } from '../../../lib/engine/phase.js';
import { listPhases } from '../../../lib/engine/tree.js';
import type { HeadStart, PrepareContext } from '../../../lib/engine/workflow.js';
import { AUTHORITIES, CLUSTER_CA, LEAVES, SERVICE_ACCOUNT } from '../../../lib/model/catalogs/certificates.js';
import { KUBECONFIGS } from '../../../lib/model/catalogs/kubeconfigs.js';
import { keyAlgorithm } from '../../../lib/model/config/derived.js';
import type { ResolvedConfig } from '../../../lib/model/config/resolved.js';
import type { Patch } from '../../../lib/model/patches/patch.js';
import { kubeconfigPath, MANIFESTS_DIRECTORY } from '../../../lib/model/paths.js';
import { kubeletProbe } from '../../../lib/node/diagnosis/health.js';
import { unlessUnreadable } from '../../../lib/node/history/earlier-run.js';
import { certs } from '../../certs/index.js';
import { controlPlane } from '../../control-plane.js';
import { etcd } from '../../etcd.js';
import { kubeconfig } from '../../kubeconfig/index.js';
import { kubeletStart } from '../../kubelet-start.js';
import { preflight } from '../../preflight.js';

const USUAL_ORDER = [certs, kubeconfig, etcd, controlPlane, kubeletStart];

const EARLY_ORDER = [
  'certs',
  'certs/ca',
  'kubeconfig/kubelet',
  'certs/etcd-ca',
  'certs/etcd-server',
  'certs/etcd-peer',
  'etcd/local',
  'kubelet-start',
  'certs/apiserver',
  'certs/apiserver-kubelet-client',
  'certs/apiserver-etcd-client',
  'certs/front-proxy-ca',
  'certs/front-proxy-client',
  'certs/sa',
];

/** The names of the files that a program might now start without. */
const LATER_FILES = [
  ...[...AUTHORITIES, ...LEAVES, SERVICE_ACCOUNT]
    .filter((pair) => pair !== CLUSTER_CA)
    .flatMap(({ file }) => [`${file}.crt`, `${file}.key`, `${file}.pub`]),
  ...KUBECONFIGS.map(({ name }) => `${name}.conf`),
];

/** A kubelet that takes longer than this has a fault, which `wait-control-plane` will name. */
const KUBELET_START = 3_000;

/** The head start of a first init, unless the caller's phases, config or files might depend on the usual order. */
export async function headStart(
  context: PrepareContext,
  config: ResolvedConfig,
  patches: readonly Patch[],
): Promise<HeadStart | undefined> {
  const own = JSON.stringify([config.given, patches]);
  const isSafe =
    hasUsualPhases(context) &&
    context.host.locate('/') === '/' &&
    !config.given.plan &&
    // Without etcd's manifest, the kubelet would start before the folder that it is to watch exists.
    !config.cluster.etcd.external &&
    // Larger keys would keep the API server away until the kubelet has backed off. ECDSA keys take no time.
    keyAlgorithm(config.cluster) === 'RSA-2048' &&
    !LATER_FILES.some((name) => own.includes(name)) &&
    (await unlessUnreadable(isBlank(context, config)));
  return isSafe ? { before: certs.name, run: startEarly } : undefined;
}

function hasUsualPhases({ workflow, phases: paths }: PrepareContext): boolean {
  const phases = workflow.phases.filter((phase) => phase !== preflight);
  return (
    USUAL_ORDER.every((phase, index) => phases[index] === phase) &&
    listPhases(USUAL_ORDER).every(({ path }) => paths.includes(path))
  );
}

/** Another static pod may mount a file that is not there yet, as kube-vip does admin.conf, and so get a folder in its place. */
async function isBlank({ host, options }: PrepareContext, { cluster }: ResolvedConfig): Promise<boolean> {
  const [manifests = [], pki = [], kubeconfigs] = await Promise.all([
    host.list(MANIFESTS_DIRECTORY),
    host.list(cluster.certificatesDir),
    Promise.all(KUBECONFIGS.map(({ name }) => host.stat(kubeconfigPath(name, options.kubeconfigDirectory)))),
  ]);
  return manifests.every((name) => name.startsWith('.')) && pki.length === 0 && !kubeconfigs.some(Boolean);
}

async function startEarly(context: PhaseContext, runAhead: (path: string) => Promise<boolean>): Promise<void> {
  for (const path of EARLY_ORDER) if (!(await runAhead(path))) return;
  await untilKubeletWatches(context);
  await runAhead('control-plane/apiserver');
}

/** A starting kubelet lists its manifests and then watches them. It finds one that came in between only 20 s later. */
async function untilKubeletWatches({ host, clock, signal }: PhaseContext): Promise<void> {
  const askKubelet = await kubeletProbe(host);
  try {
    await retry({ what: 'the kubelet', timeout: KUBELET_START, interval: 50, clock, signal }, async (attempt) => {
      const health = await askKubelet(attempt);
      if (health !== true) throw new NotYet(health);
    });
  } catch (error) {
    if (codeOf(error) !== 'timeout') throw error;
  }
}
