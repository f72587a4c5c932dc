import { load } from 'js-yaml';
import { isRecord } from '../../lib/base/yaml/value.js';
import { type CertificateContext, certificateMeaning, keyMeaning } from './certificates.js';

/** Rebuilds a value from its leaves up. `edit` gets each field's dotted path, and drops it by returning nothing. */
export function rewrite(value: unknown, edit: (value: unknown, path: string) => unknown, path = ''): unknown {
  if (Array.isArray(value))
    return edit(
      value.map((item) => rewrite(item, edit, `${path}[]`)),
      path,
    );
  if (!isRecord(value)) return edit(value, path);
  const fields = Object.entries(value).map(([key, field]) => [
    key,
    rewrite(field, edit, path ? `${path}.${key}` : key),
  ]);
  return edit(Object.fromEntries(fields.filter(([, field]) => field !== undefined)), path);
}

export function isEmptyMap(value: unknown): boolean {
  return isRecord(value) && Object.keys(value).length === 0;
}

/** tkadm keeps the user's order among flags of one name, and kubeadm sorts them. The order of names counts. */
function flagsMeaning(words: readonly unknown[]): unknown[] {
  const nameOf = (word: unknown): string | undefined => String(word).split('=')[0];
  return words.map((word) => words.filter((other) => nameOf(other) === nameOf(word)).sort());
}

/** A pod without the zero values that only Go writes or only Go leaves out. */
function podMeaning(text: string): unknown {
  return rewrite(load(text), (value, path) => {
    if (path.endsWith('.command') && Array.isArray(value)) return flagsMeaning(value);
    const isZero = (path.endsWith('.resources') && isEmptyMap(value)) || (path.endsWith('env[].value') && value === '');
    return isZero ? undefined : value;
  });
}

/** A component config is compared as text, since scripts edit it with sed. */
export function linesOf(text: string): string[] {
  return text.split('\n');
}

/** A kubeconfig with the meaning of each certificate and key in it. */
export function kubeconfigMeaning(text: string, context: Omit<CertificateContext, 'key'>): unknown {
  const decoded = (data: unknown): string => Buffer.from(String(data), 'base64').toString();
  return rewrite(load(text), (value, path) => {
    if (path.endsWith('.certificate-authority-data'))
      return [...context.authorities].find(([, pem]) => pem === decoded(value))?.[0] ?? 'an unknown CA';
    if (path !== 'users[].user' || !isRecord(value)) return value;
    const key = decoded(value['client-key-data']);
    const certificate = certificateMeaning(decoded(value['client-certificate-data']), { ...context, key });
    return { ...value, 'client-key-data': keyMeaning(key), 'client-certificate-data': certificate };
  });
}

/** The CA certificates among files. */
export function authoritiesIn(texts: ReadonlyMap<string, string>): Map<string, string> {
  return new Map([...texts].filter(([path]) => path.endsWith('ca.crt')));
}

/** What one of a node's files means. A file of no known kind means its text. */
export function fileMeaning(path: string, texts: ReadonlyMap<string, string>, now: number): unknown {
  const text = texts.get(path) ?? '';
  const context = { authorities: authoritiesIn(texts), now };
  if (path.endsWith('.crt'))
    return certificateMeaning(text, { ...context, key: texts.get(path.replace(/crt$/, 'key')) });
  if (/\.(key|pub)$/.test(path)) return keyMeaning(text);
  if (path.endsWith('.conf')) return kubeconfigMeaning(text, context);
  if (path.includes('/manifests/')) return podMeaning(text);
  if (path.endsWith('.yaml')) return linesOf(text);
  return path.endsWith('.env') ? flagsMeaning(text.split(/[ "]/)) : text;
}
