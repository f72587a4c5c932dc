import type { X509Certificate } from 'node:crypto';
import type { RawDocument } from '../../base/yaml/value.js';
import { argValue } from '../../model/config/derived.js';
import type { Arg } from '../../model/config/resolved.js';
import { KUBELET_CONFIG, KUBELET_FLAGS, KUBELET_INSTANCE_CONFIG, kubeconfigPath } from '../../model/paths.js';
import { subjectOf } from '../../model/pki/verify.js';
import { readStored } from '../../ports/files/kubeconfigs.js';
import type { HostPort } from '../../ports/host/port.js';
import { kubeletCertificate, rotatedCertificate } from '../kubelet/certificate.js';
import { readKubeletFile } from '../kubelet/files.js';
import { parseFlagsFile } from '../kubelet/flags.js';
import type { TolerantReader } from './damage.js';

/** What the kubelet's files tell. */
export interface ObservedKubelet {
  /** From its certificate, or else from its flags. */
  readonly nodeName: string | undefined;
  readonly criSocket: string | undefined;
  /** Nothing without a file of flags. */
  readonly flags: readonly Arg[] | undefined;
  /** Empty without a config file. */
  readonly config: RawDocument;
  readonly hasKubeconfig: boolean;
  /** The one that kubelet.conf has or, failing that, the last that the kubelet got. It may have expired. */
  readonly certificate: X509Certificate | undefined;
  /** The cluster's URL, once the kubelet has a certificate of its own. One that was only written for it does not count. */
  readonly memberOf: string | undefined;
}

export async function observeKubelet(host: HostPort, { read }: TolerantReader): Promise<ObservedKubelet> {
  const path = kubeconfigPath('kubelet');
  const [flagsText, config = {}, instance, stat, stored, inUse] = await Promise.all([
    read(KUBELET_FLAGS, host.readText(KUBELET_FLAGS)),
    read(KUBELET_CONFIG, readKubeletFile(host)),
    read(KUBELET_INSTANCE_CONFIG, readKubeletFile(host, KUBELET_INSTANCE_CONFIG)),
    read(path, host.stat(path)),
    read(path, readStored(host, path)),
    read(path, kubeletCertificate(host)),
  ]);
  const flags = flagsText ? parseFlagsFile(flagsText) : undefined;
  const certificate = inUse ?? (await rotatedCertificate(host, { kubeletExtraArgs: flags ?? [] }));
  const certified = certificate && /^system:node:(.+)/.exec(subjectOf(certificate).commonName)?.[1];
  const socket = await laterSocket(host, config, instance);
  return {
    nodeName: certified ?? argValue(flags, 'hostname-override'),
    criSocket: (typeof socket === 'string' && socket) || argValue(flags, 'container-runtime-endpoint'),
    flags,
    config,
    hasKubeconfig: stat !== undefined,
    certificate,
    memberOf: stored?.entry.user['client-certificate'] ? stored.entry.cluster.server : undefined,
  };
}

/** The kubelet reads only config.yaml, which gets its socket from the other file. People edit either of them. */
async function laterSocket(host: HostPort, config: RawDocument, instance: RawDocument = {}): Promise<unknown> {
  const [inUse, toCome] = [config.containerRuntimeEndpoint, instance.containerRuntimeEndpoint];
  if (!inUse || !toCome || inUse === toCome) return toCome;
  const [own, other] = await Promise.all([host.stat(KUBELET_CONFIG), host.stat(KUBELET_INSTANCE_CONFIG)]);
  return (own?.modifiedAt ?? 0) > (other?.modifiedAt ?? 0) ? inUse : toCome;
}
