import { BlockList, isIP } from 'node:net';
import { TkadmError } from '../errors/error.js';

export type Environment = Readonly<Record<string, string | undefined>>;

/** The proxy that Kubernetes' own programs would use for a URL, given `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY`. */
export function proxyFor(url: URL, env: Environment): string | undefined {
  const variable = url.protocol === 'https:' ? 'HTTPS_PROXY' : 'HTTP_PROXY';
  const proxy = env[variable] || env[variable.toLowerCase()];
  if (!proxy) return undefined;
  const host = url.hostname.replace(/^\[|\]$/g, '');
  const port = url.port || (url.protocol === 'https:' ? '443' : '80');
  const exceptions = (env.NO_PROXY || env.no_proxy || '').toLowerCase().split(',');
  if (host === 'localhost' || ['127.0.0.0/8', '::1', ...exceptions].some((rule) => matches(rule.trim(), host, port))) {
    return undefined;
  }
  const withScheme = proxy.includes('://') ? proxy : `http://${proxy}`;
  if (URL.canParse(withScheme)) return withScheme;
  throw new TkadmError({
    code: 'invalid-proxy',
    message: `${variable} is not a URL`,
    hint: 'Write it as http://HOST:PORT, with special characters in a password percent-encoded.',
  });
}

function matches(rule: string, host: string, port: string): boolean {
  if (rule === '*') return true;
  const [, base = rule, prefix] = /^(.+)\/(\d+)$/.exec(rule) ?? [];
  if (isIP(base)) return inRange(host, base, prefix);
  const [, bracketed, bare, rulePort] = /^(?:\[(.+)\]|([^:]+))(?::(\d+))?$/.exec(rule) ?? [];
  const name = bracketed ?? bare;
  if (name === undefined || (rulePort !== undefined && rulePort !== port)) return false;
  if (isIP(name)) return inRange(host, name, undefined);
  const domain = name.replace(/^\*\./, '.');
  return (
    !isIP(host) && (domain.startsWith('.') ? host.endsWith(domain) : host === domain || host.endsWith(`.${domain}`))
  );
}

function inRange(host: string, base: string, prefix: string | undefined): boolean {
  const [family, bits] = isIP(base) === 4 ? (['ipv4', 32] as const) : (['ipv6', 128] as const);
  if (isIP(host) !== isIP(base) || Number(prefix) > bits) return false;
  const range = new BlockList();
  range.addSubnet(base, Number(prefix ?? bits), family);
  return range.check(host, family);
}
