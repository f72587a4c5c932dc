export const HIDDEN = '(hidden)';

// Texts may be long and come from outside, so no pattern may scan one stretch again from each of its characters.
const FLAG = String.raw`[\w-]*(?:certificate-key|api-key|password|secret|token)`;
const FIELD = '(?:client-key-data|certificateKey|password|(?:[a-z]+-)?(?:token|secret))';

/** The rest of a YAML value: its line, and those that are indented further than `indent`. */
const restBeyond = (indent: string): string => String.raw`.*(?:[\r\n]+${indent} .*)*`;

/** An entry of `env`, `extraEnvs` or `extraArgs`, in YAML and in JSON. */
const YAML_ENTRY = new RegExp(String.raw`(name: "?([\w.-]+)"?(?: *\r?\n)?( +)value: )(${restBeyond('\\3')})`, 'g');
const JSON_ENTRY = /("name":"([\w.-]+)","value":")((?:[^"\\]|\\.)*)/g;
const PROXY_SETTING = /(_proxy["']?=|proxy-url(?:=|: ))(\S+)/gi;
const SECRET_FLAG = new RegExp(`^${FLAG}$`);

const SECRETS: readonly (readonly [RegExp, string])[] = [
  [/-----BEGIN [A-Z ]*PRIVATE KEY-----[\s\S]*?(?:-----END [A-Z ]*PRIVATE KEY-----|$)/g, HIDDEN],
  [/(?<![\w.-])([a-z0-9]{6})\.[a-z0-9]{16}(?![\w-]|\.\w)/g, `$1.${HIDDEN}`],
  [/(:\/\/[^\s/:]*):[^\s/]*@/g, `$1:${HIDDEN}@`],
  [new RegExp(`^( *)(${FIELD}: )${restBeyond('\\1')}`, 'gm'), `$1$2${HIDDEN}`],
  [new RegExp(`^( *)(- ${FIELD}: )${restBeyond('\\1  ')}`, 'gm'), `$1$2${HIDDEN}`],
  // In a manifest a flag is a whole item, whatever it holds. In a sentence it ends at a space.
  [new RegExp(String.raw`^( *)(- (?:[|>].*\n *|["'])?--${FLAG}=)${restBeyond('\\1')}`, 'gm'), `$1$2${HIDDEN}`],
  [new RegExp(String.raw`(?<![\w-])(--${FLAG}=)\S+`, 'g'), `$1${HIDDEN}`],
];

/** Hides private keys, bootstrap tokens' secrets and passwords in a text that is about to be shown. */
export function redact(text: string): string {
  const named = text
    .replace(YAML_ENTRY, (_, head: string, name: string, _indent: string, value: string) => head + shown(name, value))
    .replace(JSON_ENTRY, (_, head: string, name: string, value: string) => head + shown(name, value))
    .replace(PROXY_SETTING, (_, head: string, value: string) => head + withoutPassword(value));
  return SECRETS.reduce((result, [pattern, replacement]) => result.replace(pattern, replacement), named);
}

function shown(name: string, value: string): string {
  // Many flags have such a word and hold only a path, as tls-private-key-file does.
  const isFlag = name.includes('-') && name === name.toLowerCase();
  if (isFlag ? SECRET_FLAG.test(name) : /pass|secret|token|key|credential/i.test(name)) return HIDDEN;
  return /proxy/i.test(name) ? withoutPassword(value) : value;
}

/** A proxy's address has no path and may have no scheme, so all before its last `@` is a login, escaped or not. */
function withoutPassword(proxy: string): string {
  const at = proxy.lastIndexOf('@');
  if (at < 0) return proxy;
  const [schemeAndUser = ''] = /^["']?(?:\w+:\/\/)?(?:[^:]*:)?/.exec(proxy.slice(0, at)) ?? [];
  return schemeAndUser + HIDDEN + proxy.slice(at);
}
