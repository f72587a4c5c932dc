import { releaseForKubelet } from '../../base/versions/table.js';
import { pauseImage } from '../../model/components/images.js';
import { featureGate } from '../../model/config/derived.js';
import type { Arg, ResolvedConfig } from '../../model/config/resolved.js';
import { flagWords, parseFlags } from '../../model/objects/containers.js';
import { splitWords } from '../../ports/host/unit-files.js';

/** What registered the node stays in its flags, whatever a config says later. */
export const REGISTRATION_FLAGS: readonly string[] = ['hostname-override', 'register-with-taints'];

const ASSIGNMENT = /^KUBELET_KUBEADM_ARGS=(?:"((?:[^"\\]|\\[\s\S])*)"|((?:\\\n|.)*))/m;

/** The host's side of the kubelet's flags. */
export interface KubeletHost {
  readonly hostname: string;
  /** The installed kubelet's, which need not be the cluster's. */
  readonly kubeletVersion: string;
}

/** The kubelet's flags: ours, except those that the user gives or this kubelet no longer takes, and then the user's. */
export function kubeletFlags({ cluster, node }: ResolvedConfig, { hostname, kubeletVersion }: KubeletHost): Arg[] {
  const taints = node.taints.map(({ key, value, effect }) => `${key}${value ? `=${value}` : ''}:${effect}`);
  const ours = {
    'container-runtime-endpoint': featureGate(cluster, 'NodeLocalCRISocket') ? undefined : node.criSocket,
    'hostname-override': node.name === hostname.trim().toLowerCase() ? undefined : node.name,
    'pod-infra-container-image': pauseImage(cluster),
    // A control plane gets its taints from mark-control-plane.
    'register-with-taints': node.role !== 'control-plane' && taints.length > 0 ? taints.join(',') : undefined,
  };
  const dropped = [
    ...releaseForKubelet(kubeletVersion).removedKubeletFlags,
    ...node.kubeletExtraArgs.map(({ name }) => name),
  ];
  const kept = Object.entries(ours).flatMap(([name, value]) =>
    value === undefined || dropped.includes(name) ? [] : [{ name, value }],
  );
  return [...kept, ...node.kubeletExtraArgs].sort((a, b) => Number(a.name > b.name) - Number(a.name < b.name));
}

/**
 * The text of kubeadm-flags.env. systemd reads it twice: as a quoted value, and then as words.
 * @param present the file as it is, whose other lines stay
 */
export function flagsFile(flags: readonly Arg[], present = ''): string {
  const words = flagWords(flags).map((word) => word.replace(/[\s'"\\]/g, '\\$&'));
  const line = `KUBELET_KUBEADM_ARGS="${words.join(' ').replace(/["\\$`]/g, '\\$&')}"`;
  return ASSIGNMENT.test(present) ? present.replace(ASSIGNMENT, () => line) : `${line}\n`;
}

/** The flags in a kubeadm-flags.env, whichever tool wrote it. One without a value is a switch that is on. */
export function parseFlagsFile(text: string): Arg[] {
  const [, quoted, bare = ''] = ASSIGNMENT.exec(text.replace(/\\\n/g, '')) ?? [];
  const line = quoted?.replace(/\\(["\\$`])/g, '$1') ?? bare.replace(/^'(.*)'$/, '$1');
  return parseFlags(splitWords(line));
}
