import { parseDuration } from '../../base/time/duration.js';
import { NEWEST_VERIFIED_VERSION, type Release, releaseFor } from '../../base/versions/table.js';
import { completeCluster } from '../config/cluster-defaults.js';
import type { ClusterConfiguration } from '../config/config.js';
import type { Report } from '../config/report.js';
import { checkAbsolutePath, checkArgs, checkCertificateNames, checkImageRepository } from './formats.js';
import { checkNetworking } from './networking.js';
import { checkFeatureGates, checkVersion } from './release.js';

type Etcd = NonNullable<ClusterConfiguration['etcd']>;

function checkExternalEtcd(external: NonNullable<Etcd['external']>, release: Release, report: Report): void {
  const path = 'cluster.etcd.external';
  const { caFile, certFile, keyFile } = external;
  if (Boolean(certFile) !== Boolean(keyFile)) {
    report.error(`${path}.${certFile ? 'keyFile' : 'certFile'}`, 'is missing', 'Give certFile and keyFile together.');
  } else if (certFile && !caFile) {
    report.error(`${path}.caFile`, 'is missing', "A client certificate needs etcd's CA beside it.");
  }
  for (const [field, file] of Object.entries({ caFile, certFile, keyFile })) {
    checkAbsolutePath(report, `${path}.${field}`, file);
  }
  if (!external.endpoints?.length) {
    report.error(`${path}.endpoints`, 'is missing', "List etcd's client URLs, such as https://10.0.0.5:2379.");
  }
  if (external.httpEndpoints?.length && !release.etcdHttpEndpoints) {
    report.error(`${path}.httpEndpoints`, `Kubernetes 1.${release.minor} does not have this field`, 'It needs 1.35.');
  }
  const tls = Boolean(caFile || certFile || keyFile);
  for (const field of ['endpoints', 'httpEndpoints'] as const) {
    for (const [index, url] of (external[field] ?? []).entries()) {
      // The URL is not shown, since it may hold a password.
      const at = `${path}.${field}[${index}]`;
      if (!url.includes('://') || !URL.canParse(url)) {
        report.error(at, 'is not a URL with a scheme', 'Write it as in https://10.0.0.5:2379.');
      } else if (tls && new URL(url).protocol !== 'https:') {
        report.error(at, 'must use https, since certificates are given');
      }
    }
  }
}

function checkEtcd({ local, external }: Etcd, release: Release, report: Report): void {
  if (local && external) report.error('cluster.etcd', 'has both local and external', 'Keep one of them.');
  if (external) checkExternalEtcd(external, release, report);
  checkAbsolutePath(report, 'cluster.etcd.local.dataDir', local?.dataDir);
  checkImageRepository(report, 'cluster.etcd.local.imageRepository', local?.imageRepository);
  checkArgs(report, 'cluster.etcd.local.extraArgs', local?.extraArgs);
  checkCertificateNames(report, 'cluster.etcd.local.serverCertSANs', local?.serverCertSANs);
  checkCertificateNames(report, 'cluster.etcd.local.peerCertSANs', local?.peerCertSANs);
}

function checkLifetimes(cluster: ClusterConfiguration, report: Report): void {
  const facts = { kubernetesVersion: NEWEST_VERIFIED_VERSION };
  const [chosen, usual] = [completeCluster(cluster, facts), completeCluster({}, facts)];
  for (const field of ['certificateValidityPeriod', 'caCertificateValidityPeriod'] as const) {
    const lifetime = parseDuration(chosen[field]);
    if (lifetime <= 0) {
      report.error(`cluster.${field}`, 'must be more than zero', `Leave it out for ${usual[field]}.`);
    } else if (lifetime > parseDuration(usual[field])) {
      report.warn(`cluster.${field}`, `is longer than the usual ${usual[field]}, and a certificate cannot be revoked`);
    }
  }
  if (parseDuration(chosen.certificateValidityPeriod) > parseDuration(chosen.caCertificateValidityPeriod)) {
    const message = `is longer than caCertificateValidityPeriod, and certificates stop working when their CA does`;
    report.warn('cluster.certificateValidityPeriod', message);
  }
}

/** Checks the values of a cluster document, as they would be used with `version`: exact, or a label. */
export function checkCluster(cluster: ClusterConfiguration, version: string, report: Report): void {
  const release = checkVersion(report, 'cluster.kubernetesVersion', version) ?? releaseFor(NEWEST_VERIFIED_VERSION);
  checkFeatureGates(cluster, release, report);
  checkNetworking(cluster, report);
  checkEtcd(cluster.etcd ?? {}, release, report);
  checkLifetimes(cluster, report);
  checkAbsolutePath(report, 'cluster.certificatesDir', cluster.certificatesDir);
  checkImageRepository(report, 'cluster.imageRepository', cluster.imageRepository);
  checkImageRepository(report, 'cluster.dns.imageRepository', cluster.dns?.imageRepository);
  const names = cluster.apiServer?.certSANs?.map((name) => name.toLowerCase());
  checkCertificateNames(report, 'cluster.apiServer.certSANs', names);
  for (const component of ['apiServer', 'controllerManager', 'scheduler'] as const) {
    checkArgs(report, `cluster.${component}.extraArgs`, cluster[component]?.extraArgs);
  }
}
