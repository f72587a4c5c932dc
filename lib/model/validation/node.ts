import { ipFamily } from '../../base/addresses/address.js';
import { parseDuration } from '../../base/time/duration.js';
import type {
  InitConfiguration,
  JoinConfiguration,
  ResetConfiguration,
  UpgradeConfiguration,
} from '../config/config.js';
import { canonicalCheckNames } from '../config/node-defaults.js';
import { quote, type Report } from '../config/report.js';
import { checkAbsolutePath, checkArgs, checkDnsName } from './formats.js';
import { checkVersion } from './release.js';
import { checkBootstrapTokens, checkDiscovery } from './tokens.js';

function checkTimeouts(report: Report, path: string, timeouts: InitConfiguration['timeouts'] = {}): void {
  for (const [name, text] of Object.entries(timeouts)) {
    if (parseDuration(text) < 0) report.error(`${path}.${name}`, 'must not be negative');
  }
}

function checkIgnoredChecks(report: Report, path: string, given: readonly string[] | undefined): void {
  const names = canonicalCheckNames(given);
  if (names.length < 2 || !names.includes('all')) return;
  report.error(path, 'names single checks beside "all"', 'Give either "all" or the names.');
}

function checkCriSocket(report: Report, path: string, socket: string | undefined): void {
  if (socket === undefined || socket.startsWith('unix://')) return;
  if (socket.startsWith('/')) report.warn(path, 'has no scheme', `Write unix://${socket}.`);
  else report.error(path, `${quote(socket)} is not a unix socket`, 'Write it as in unix:///run/crio/crio.sock.');
}

function checkControlPlane(report: Report, path: string, given: JoinConfiguration['controlPlane'] = {}): void {
  const { advertiseAddress: address, bindPort = 0 } = given.localAPIEndpoint ?? {};
  if (address !== undefined && !ipFamily(address)) {
    const hint = "Give one of this node's addresses, without a port. A DNS name goes in controlPlaneEndpoint.";
    report.error(`${path}.localAPIEndpoint.advertiseAddress`, `${quote(address)} is not an IP address`, hint);
  }
  if (bindPort < 0 || bindPort > 65535) report.error(`${path}.localAPIEndpoint.bindPort`, 'must be from 1 to 65535');
  if (given.certificateKey !== undefined && !/^[\da-f]{64}$/i.test(given.certificateKey)) {
    report.error(`${path}.certificateKey`, 'is not 64 hex digits', '`tkadm certs certificate-key` makes a key.');
  }
}

export function checkNewNode(
  report: Report,
  name: 'init' | 'join',
  document: InitConfiguration | JoinConfiguration,
): void {
  const path = `${name}.nodeRegistration`;
  const { nodeRegistration: registration = {} } = document;
  checkDnsName(report, `${path}.name`, registration.name?.trim().toLowerCase());
  checkCriSocket(report, `${path}.criSocket`, registration.criSocket);
  checkArgs(report, `${path}.kubeletExtraArgs`, registration.kubeletExtraArgs);
  checkIgnoredChecks(report, `${path}.ignorePreflightErrors`, registration.ignorePreflightErrors);
  checkTimeouts(report, `${name}.timeouts`, document.timeouts);
}

export function checkInit(init: InitConfiguration, report: Report): void {
  checkNewNode(report, 'init', init);
  checkControlPlane(report, 'init', init);
  checkBootstrapTokens(init.bootstrapTokens, report);
}

export function checkJoin(join: JoinConfiguration, report: Report): void {
  checkNewNode(report, 'join', join);
  checkControlPlane(report, 'join.controlPlane', join.controlPlane);
  checkDiscovery(join.discovery, report);
  checkAbsolutePath(report, 'join.caCertPath', join.caCertPath);
  if (join.caCertPath?.endsWith('.crt') === false) report.error('join.caCertPath', 'must end in .crt');
}

export function checkReset(reset: ResetConfiguration, report: Report): void {
  checkAbsolutePath(report, 'reset.certificatesDir', reset.certificatesDir);
  checkCriSocket(report, 'reset.criSocket', reset.criSocket);
  checkIgnoredChecks(report, 'reset.ignorePreflightErrors', reset.ignorePreflightErrors);
  checkTimeouts(report, 'reset.timeouts', reset.timeouts);
}

export function checkUpgrade(upgrade: UpgradeConfiguration, report: Report): void {
  for (const step of ['apply', 'diff', 'plan'] as const) {
    const version = upgrade[step]?.kubernetesVersion;
    if (version !== undefined) checkVersion(report, `upgrade.${step}.kubernetesVersion`, version);
  }
  for (const step of ['apply', 'node', 'plan'] as const) {
    checkIgnoredChecks(report, `upgrade.${step}.ignorePreflightErrors`, upgrade[step]?.ignorePreflightErrors);
  }
  checkTimeouts(report, 'upgrade.timeouts', upgrade.timeouts);
}
