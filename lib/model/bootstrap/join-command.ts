import { shellQuote } from '../../base/shell.js';

/** What a join command is made of. */
export interface JoinCommandOptions {
  /** The cluster's URL. */
  readonly server: string;
  readonly token: string;
  readonly caCertHashes: readonly string[];
  /** Makes it a control plane's command, with the key to the uploaded certificates if there is one. */
  readonly controlPlane?: { readonly certificateKey?: string };
}

/** The command that joins a node, as one line for a shell. */
export function joinCommand({ server, token, caCertHashes, controlPlane }: JoinCommandOptions): string {
  const words = [
    ...['tkadm', 'join', server.replace(/^https:\/\/|\/$/g, ''), '--token', token],
    ...caCertHashes.flatMap((pin) => ['--discovery-token-ca-cert-hash', pin]),
    ...(controlPlane ? ['--control-plane'] : []),
    ...(controlPlane?.certificateKey ? ['--certificate-key', controlPlane.certificateKey] : []),
  ];
  return words.map(shellWord).join(' ');
}

/** An IPv6 endpoint stays bare, as scripts that split the line expect. */
function shellWord(word: string): string {
  return /^\[[\da-f:.]+\]:\d+$/i.test(word) ? word : shellQuote(word);
}
