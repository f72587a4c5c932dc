import { trySplitHostPort } from '../../base/addresses/address.js';
import type { InitConfiguration, JoinConfiguration } from '../config/config.js';
import { completeToken } from '../config/node-defaults.js';
import { quote, type Report } from '../config/report.js';

type GivenDiscovery = NonNullable<JoinConfiguration['discovery']>;

const JOIN_COMMAND_HINT = 'Run `tkadm token create --print-join-command` on a control-plane node for these values.';

function checkToken(report: Report, path: string, token: string | undefined): void {
  if (token === undefined || /^[a-z\d]{6}\.[a-z\d]{16}$/.test(token)) return;
  const hint = 'A token is 6 lower-case letters or digits, a dot, and 16 more. `tkadm token generate` makes one.';
  report.error(path, 'is not a bootstrap token', hint);
}

/** Checks the tokens that init is to create. */
export function checkBootstrapTokens(tokens: InitConfiguration['bootstrapTokens'] = [], report: Report): void {
  for (const [index, given] of tokens.entries()) {
    const path = `init.bootstrapTokens[${index}]`;
    const { token, ttl, expires, usages, groups } = completeToken(given);
    checkToken(report, `${path}.token`, token);
    if (ttl?.startsWith('-')) report.error(`${path}.ttl`, 'must not be negative', 'A token that never expires has 0s.');
    if (ttl && expires) report.error(`${path}.expires`, 'cannot be given together with ttl', 'Keep one of them.');
    for (const [place, usage] of usages.entries()) {
      if (usage === 'signing' || usage === 'authentication') continue;
      report.error(`${path}.usages[${place}]`, `${quote(usage)} is not one of: signing, authentication`);
    }
    if (!usages.includes('authentication')) {
      report.error(`${path}.usages`, "must include authentication, which the token's groups need");
    }
    for (const [place, group] of groups.entries()) {
      if (/^system:bootstrappers:[a-z\d:-]{0,255}[a-z\d]$/.test(group)) continue;
      const hint = 'Start it with system:bootstrappers: and use lower-case letters, digits, ":" and "-".';
      report.error(`${path}.groups[${place}]`, `${quote(group)} is not a group for a token`, hint);
    }
  }
}

function checkTokenDiscovery(given: NonNullable<GivenDiscovery['bootstrapToken']>, report: Report): void {
  const path = 'join.discovery.bootstrapToken';
  const { token, apiServerEndpoint: endpoint, caCertHashes = [] } = given;
  if (token === undefined) report.error(`${path}.token`, 'is missing', JOIN_COMMAND_HINT);
  checkToken(report, `${path}.token`, token);
  if (endpoint === undefined) {
    report.error(`${path}.apiServerEndpoint`, 'is missing', JOIN_COMMAND_HINT);
  } else if (trySplitHostPort(endpoint)?.port === undefined) {
    const hint = 'Write it as in 10.0.0.1:6443 or [fd00::1]:6443, with no scheme.';
    report.error(`${path}.apiServerEndpoint`, `${quote(endpoint)} is not a host and a port`, hint);
  }
  if (caCertHashes.length === 0 && !given.unsafeSkipCAVerification) {
    const hint =
      "Give the CA's pin with the config field `caCertHashes`, or accept the risk with the config field `unsafeSkipCAVerification`.";
    report.error(`${path}.caCertHashes`, 'is missing, so anyone who has the token could pose as the cluster', hint);
  }
  for (const [index, pin] of caCertHashes.entries()) {
    if (/^sha256:[\da-f]{64}$/i.test(pin)) continue;
    report.error(`${path}.caCertHashes[${index}]`, 'is not "sha256:" and 64 hex digits', JOIN_COMMAND_HINT);
  }
}

/** Checks that a joining node has exactly one way to find the cluster and to trust it. */
export function checkDiscovery(discovery: GivenDiscovery = {}, report: Report): void {
  const { bootstrapToken = {}, file, tlsBootstrapToken } = discovery;
  const byToken = Object.keys(bootstrapToken).length > 0;
  const location = file?.kubeConfigPath;
  if (byToken && location) report.error('join.discovery', 'has both bootstrapToken and file', 'Keep one of them.');
  else if (byToken) checkTokenDiscovery(bootstrapToken, report);
  else if (!location) report.error('join.discovery', 'needs a bootstrapToken or a file', JOIN_COMMAND_HINT);
  const scheme = /^([a-z][a-z\d+.-]*):\/\//i.exec(location ?? '')?.[1]?.toLowerCase();
  if (scheme && !(scheme === 'https' && URL.canParse(location ?? ''))) {
    report.error('join.discovery.file.kubeConfigPath', 'must be a path or an https URL');
  }
  checkToken(report, 'join.discovery.tlsBootstrapToken', tlsBootstrapToken);
}
