const HIDDEN = '(hidden)';

const SECRETS: readonly (readonly [RegExp, string])[] = [
  [/-----BEGIN [A-Z ]*PRIVATE KEY-----[\s\S]*?(?:-----END [A-Z ]*PRIVATE KEY-----|$)/g, HIDDEN],
  [/(?<![\w.-])([a-z0-9]{6})\.[a-z0-9]{16}(?![\w-]|\.\w)/g, `$1.${HIDDEN}`],
  [/(:\/\/[^\s/:@]*):[^\s/]*@/g, `$1:${HIDDEN}@`],
  // Proxy variables may leave out the scheme.
  [/(_proxy["']?(?:=|\s+value: )["']?[^\s/:@]*):[^\s/]*@/gi, `$1:${HIDDEN}@`],
  [/^(\s*(?:- )?(?:client-key-data|token|password|secret|certificateKey): ).+$/gm, `$1${HIDDEN}`],
  [/(--[\w-]*(?:certificate-key|password|secret)=)\S+/g, `$1${HIDDEN}`],
  // An entry of `extraArgs`, in YAML or JSON.
  [/(name: [\w-]*(?:password|secret)\s+value: ).+/g, `$1${HIDDEN}`],
  [/("name":"[\w-]*(?:password|secret)","value":")(?:[^"\\]|\\.)*/g, `$1${HIDDEN}`],
  [/(name: \w*(?:PASSWORD|SECRET|TOKEN|KEY)\w*\s+value: ).+/g, `$1${HIDDEN}`],
];

/** Hides private keys, bootstrap tokens' secrets and passwords in a text that is about to be shown. */
export function redact(text: string): string {
  return SECRETS.reduce((result, [pattern, replacement]) => result.replace(pattern, replacement), text);
}
