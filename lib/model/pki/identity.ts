/** Whom a certificate is for, and what it may be used as. */
export interface Identity {
  readonly commonName: string;
  /** Kubernetes takes these as the user's groups. */
  readonly organizations?: readonly string[];
  readonly dnsNames?: readonly string[];
  /** Without brackets. */
  readonly addresses?: readonly string[];
  readonly usages: readonly ('server' | 'client')[];
}
