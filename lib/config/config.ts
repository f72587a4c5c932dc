/** A document whose fields tkadm does not all know, kept as it was written. */
export type RawDocument = Readonly<Record<string, unknown>>;

/** What a user wrote: undefaulted, every part optional. */
export interface Config {
  readonly cluster?: RawDocument;
  readonly init?: RawDocument;
  readonly join?: RawDocument;
  readonly kubelet?: RawDocument;
  readonly kubeProxy?: RawDocument;
}
