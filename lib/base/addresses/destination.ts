import { joinHostPort } from './address.js';

/** The parts of a destination for `ssh`, as far as its text tells. */
export interface Destination {
  readonly user?: string;
  readonly host: string;
  readonly port?: number;
}

/** Reads `ops@cp1` or `ssh://ops@cp1:2222`. */
export function parseDestination(text: string): Destination {
  const [, user, host = '', port] =
    /^ssh:\/\/(?:(.+)@)?(\[.+\]|[^:/]+)(?::(\d+))?\/?$/.exec(text) ?? /^(?:(.+)@)?(.*)$/.exec(text) ?? [];
  return { user, host: host.replace(/^\[|\]$/g, ''), port: port === undefined ? undefined : Number(port) };
}

export function formatDestination({ user, host, port }: Destination): string {
  const login = user ? `${user}@` : '';
  return port === undefined ? `${login}${host}` : `ssh://${login}${joinHostPort(host, port)}`;
}
