/** A file as it is, and as it is to be. An absent text is an absent file. */
export interface FileChange {
  readonly path: string;
  readonly before?: string;
  readonly after?: string;
  readonly mode: number;
  readonly secret?: boolean;
}

/** One program to restart, and the files that change with it. */
export interface Step {
  /** A static pod, or `kubelet`. */
  readonly name: string;
  readonly files: readonly FileChange[];
  /** Once the new program has run, the old one must not: the data may be of a newer format. */
  readonly isOneWay?: boolean;
}
