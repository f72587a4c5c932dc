import { canonicalIp } from '../../../lib/base/addresses/address.js';
import { type Problem, TkadmError } from '../../../lib/base/errors/error.js';
import { valueAt } from '../../../lib/base/yaml/value.js';
import type { PrepareContext, Prepared } from '../../../lib/engine/workflow.js';
import { versionOf } from '../../../lib/model/components/pods.js';
import type { Config } from '../../../lib/model/config/config.js';
import { locate } from '../../../lib/model/config/locate.js';
import { withItems } from '../../../lib/model/config/overlay.js';
import type { Arg, ResolvedCluster, ResolvedConfig, ResolvedNode } from '../../../lib/model/config/resolved.js';
import { isUnspecifiedAddress, resolveInit, resolvePatches } from '../../../lib/model/documents/resolve.js';
import { openNode } from '../../../lib/node/changes/open.js';
import { reportWarnings } from '../../../lib/node/defaults/found.js';
import { REGISTRATION_FLAGS } from '../../../lib/node/kubelet/flags.js';
import type { RunChoices } from '../../../lib/node/observe/settings.js';
import { protectionsOf } from '../../../lib/node/stored/protections.js';
import { rehardened, storedProtections } from '../../../lib/operations/protections/follow.js';
import { readPatches } from '../../../lib/ports/files/patches.js';
import { ADDONS } from '../../addon/running.js';
import type { NodeDocument } from '../../apply/given.js';
import { givenKubeletFlags, nodeDocumentOf } from '../../apply/given.js';
import { keepCluster, keepComponentConfigs, keepKubeletFlags, keepProtections } from './keep.js';
import { withServingCertificates } from './serving.js';

/** By field, why it cannot change. One that `mayBeAdded` can be set where it was not. */
const FIXED: Readonly<Record<string, { readonly why: string; readonly mayBeAdded?: true }>> = {
  kubernetesVersion: { why: 'Only `tkadm upgrade` changes it. After an upgrade, put the new version in the file.' },
  'networking.serviceSubnet': { why: 'Services have their addresses from it. A ServiceCIDR object adds a range.' },
  'networking.podSubnet': { why: 'Nodes have their ranges from it.', mayBeAdded: true },
  'networking.dnsDomain': { why: 'Running pods and the tokens of service accounts have it in them.' },
  certificatesDir: { why: "It holds the cluster's CA, which every node and kubeconfig trusts." },
  controlPlaneEndpoint: {
    why: 'Nodes and kubeconfigs connect to it. Add another name to apiServer.certSANs.',
    mayBeAdded: true,
  },
  'etcd.local.dataDir': { why: "The cluster's data is there. To move it, make a backup and restore that." },
};

/** Takes the given config, or else the stored one, and refuses what cannot change in a running cluster. */
export async function prepareApply(context: PrepareContext): Promise<Prepared> {
  const { given, host, report } = context;
  const { prune = false } = context.options;
  const [kind, document] = nodeDocumentOf(given);
  const opened = await openNode(context, choicesOf(given));
  const { node: running, stored, connection } = opened;
  const protections = await storedProtections(host, opened);
  const isOwn = document !== undefined && describes(document, running);
  // A flag is for the node that it is given on, whichever one the file's document is for.
  const hasPatchesFlag = given.source?.overridden?.includes(`${kind}.patches.directory`);
  if (document && !isOwn)
    report.warn(`The config's ${kind} settings are for another node than ${running.name}, and are not used`);
  const isShared = running.role === 'control-plane';
  if (!isShared && (given.cluster || given.kubelet || given.kubeProxy)) {
    const hint = 'Apply the file on a control plane first.';
    report.warn(
      "A node that is no control plane follows the cluster's stored configuration, and takes only its own settings from the file",
      {
        hint,
      },
    );
  }

  const asked = protectionsOf(given.tkadm);
  const used: Config = {
    ...(isShared && given),
    init: undefined,
    join: undefined,
    ...(isOwn && { [kind]: given[kind] }),
    // Even with prune, a file that is silent about a whole protection does not turn it off.
    tkadm: isShared ? (prune ? { ...protections, ...asked } : keepProtections(report, protections, asked)) : undefined,
    source: given.source,
  };
  const wanted = wantedCluster(context, used, rehardened(stored, protections, used.tkadm ?? {}), running);
  const cluster = withSkippedAddonsOff(wanted, stored, context.phases);
  const node: ResolvedNode = {
    ...running,
    inlinePatches: isOwn || !document ? resolvePatches(given) : undefined,
    kubeletExtraArgs: wantedKubeletFlags(context, running.kubeletExtraArgs, givenKubeletFlags(used)),
    patchesDirectory: isOwn || hasPatchesFlag ? document?.patches?.directory : undefined,
    keepsOtherPatches: !prune,
  };
  const kept =
    !prune && (await keepComponentConfigs({ cluster: opened.cluster, report }, { cluster, node, given: used }));
  const config = await withServingCertificates(
    { ...context, cluster: opened.cluster },
    { cluster, node, given: { ...used, ...kept } },
    { cluster: stored, protections },
  );
  refuseUnsafe([...fixedFields(config, stored), ...(isOwn ? movedNode(document, running) : [])]);
  const own = versionOf(opened.observed.manifests.get('kube-apiserver'));
  if (own !== undefined && own !== stored.kubernetesVersion) {
    throw new TkadmError({
      code: 'version-skew',
      message: `Nothing was changed: this node is at ${own}, and the cluster's config at ${stored.kubernetesVersion}`,
      hint: 'Finish the upgrade first, with `tkadm upgrade apply` or `tkadm upgrade node`.',
    });
  }
  // Reading them now makes a bad patch fail before anything is written.
  await readPatches(host, config, report);
  return { config, connection };
}

export function choicesOf(given: Config): RunChoices {
  const [, document] = nodeDocumentOf(given);
  return { ...document?.nodeRegistration, timeouts: document?.timeouts };
}

/** One file is often used on every control plane, though its InitConfiguration was written for the first. */
function describes({ nodeRegistration, localAPIEndpoint }: NodeDocument, node: ResolvedNode): boolean {
  if (nodeRegistration?.name) return nodeRegistration.name.toLowerCase() === node.name;
  const address = localAPIEndpoint?.advertiseAddress;
  return isUnspecifiedAddress(address) || canonicalIp(address ?? '') === node.localAPIEndpoint.advertiseAddress;
}

function wantedKubeletFlags(
  { options, report }: PrepareContext,
  present: readonly Arg[],
  given?: readonly Arg[],
): readonly Arg[] {
  if (!given) return present;
  if (!options.prune) return keepKubeletFlags(report, present, given);
  return withItems(
    present.filter(({ name }) => REGISTRATION_FLAGS.includes(name)),
    given,
  );
}

function wantedCluster(
  { given, options, report }: PrepareContext,
  used: Config,
  stored: ResolvedCluster,
  node: ResolvedNode,
): ResolvedCluster {
  if (node.role !== 'control-plane') return stored;
  const { advertiseAddress, bindPort } = node.localAPIEndpoint;
  // A file's `all` must not stand in the way of EtcdQuorum, which it does not cover.
  const nodeRegistration = { ...used.init?.nodeRegistration, ignorePreflightErrors: undefined };
  // A skipped addon is the whole cluster's matter, whichever node the document is for.
  const init = { ...used.init, nodeRegistration, skipPhases: given.init?.skipPhases, localAPIEndpoint: { bindPort } };
  const found = { hostname: node.name, criSocket: node.criSocket, kubernetesVersion: stored.kubernetesVersion };
  const cluster =
    used.cluster && !options.prune ? keepCluster(report, stored, used.cluster, used.tkadm ?? {}) : used.cluster;
  // In a running cluster, its flag must wait for the kubelets.
  const tkadm = { ...used.tkadm, kubeletServingCertificates: undefined };
  const { config, warnings } = resolveInit(
    { ...used, tkadm, join: undefined, init, cluster: cluster ?? stored, source: used.join ? undefined : used.source },
    { ...found, advertiseAddress },
  );
  reportWarnings(report, warnings);
  return used.cluster ? config.cluster : stored;
}

/** An addon that was off stays so unless this run installs it. Stored as on, no later run would. */
function withSkippedAddonsOff(
  wanted: ResolvedCluster,
  stored: ResolvedCluster,
  phases: readonly string[],
): ResolvedCluster {
  const off = ADDONS.filter(({ name, field }) => stored[field].disabled && !phases.includes(`addon/${name}`));
  return { ...wanted, ...Object.fromEntries(off.map(({ field }) => [field, { ...wanted[field], disabled: true }])) };
}

function fixedFields({ cluster, given }: ResolvedConfig, stored: ResolvedCluster): Problem[] {
  return Object.entries(FIXED).flatMap(([field, { why, mayBeAdded }]) => {
    const [before, after] = [stored, cluster].map((config) => valueAt(config, field.split('.')));
    if (before === after || (mayBeAdded && before === undefined)) return [];
    const message = `is ${before ?? 'unset'} in the cluster, and ${after ?? 'unset'} in this config`;
    return [{ subject: field, location: locate(given, `cluster.${field}`), message, hint: why }];
  });
}

function movedNode(
  { localAPIEndpoint: wanted }: NodeDocument,
  { role, localAPIEndpoint: own }: ResolvedNode,
): Problem[] {
  const address = isUnspecifiedAddress(wanted?.advertiseAddress)
    ? own.advertiseAddress
    : canonicalIp(wanted?.advertiseAddress ?? '');
  if (role === 'worker' || (address === own.advertiseAddress && (wanted?.bindPort || own.bindPort) === own.bindPort))
    return [];
  const message = `is ${own.advertiseAddress} with port ${own.bindPort} on this node, and another in this config`;
  return [{ subject: 'localAPIEndpoint', message, hint: 'To move a control plane, reset it and join it again.' }];
}

function refuseUnsafe(problems: readonly Problem[]): void {
  if (problems.length === 0) return;
  const message = 'Nothing was changed: the config asks for what cannot change in a running cluster';
  throw new TkadmError({ code: 'unsafe-change', message, problems, hint: 'Put those fields back as they were.' });
}
