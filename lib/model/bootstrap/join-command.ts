import { shellQuote } from '../../base/shell.js';
import type { Config } from '../config/config.js';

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
    ...['tkadm', 'join', endpointOf(server), '--token', token],
    ...caCertHashes.flatMap((pin) => ['--discovery-token-ca-cert-hash', pin]),
    ...(controlPlane ? ['--control-plane'] : []),
    ...(controlPlane?.certificateKey ? ['--certificate-key', controlPlane.certificateKey] : []),
  ];
  return words.map(shellWord).join(' ');
}

/** The config with which `run(join)` does what that command does. */
export function joinConfig({ server, token, caCertHashes, controlPlane }: JoinCommandOptions): Config {
  const discovery = { bootstrapToken: { apiServerEndpoint: endpointOf(server), token, caCertHashes } };
  return { join: { discovery, ...(controlPlane && { controlPlane }) } };
}

function endpointOf(server: string): string {
  return server.replace(/^https:\/\/|\/$/g, '');
}

/** An IPv6 endpoint stays bare, as scripts that split the line expect. */
function shellWord(word: string): string {
  return /^\[[\da-f:.]+\]:\d+$/i.test(word) ? word : shellQuote(word);
}
