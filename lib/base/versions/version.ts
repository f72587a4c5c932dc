import parse from 'semver/functions/parse.js';
import { TkadmError } from '../errors/error.js';

/** The numbers of a Kubernetes version. */
export interface Version {
  readonly major: number;
  readonly minor: number;
  readonly patch: number;
}

/** The numbers of `v1.34.3` or `1.34.3-rc.0+abc`, or nothing when the text is not an exact version. */
export function tryParseVersion(text: string): Version | undefined {
  const parsed = parse(text);
  return parsed ? { major: parsed.major, minor: parsed.minor, patch: parsed.patch } : undefined;
}

/** The numbers of an exact version, with or without its `v`. */
export function parseVersion(text: string): Version {
  const version = tryParseVersion(text);
  if (version) return version;
  throw new TkadmError({
    code: 'invalid-config',
    message: `${JSON.stringify(text)} is not an exact Kubernetes version`,
    hint: 'Give all three numbers, such as v1.34.3.',
  });
}

/** A version with its leading `v`. */
export function withV(version: string): string {
  return version.trim().replace(/^v?/, 'v');
}

/** Whether a text names a release channel, such as `stable`, `stable-1.34` or `latest-1`, rather than a version. */
export function isVersionLabel(text: string): boolean {
  return /^(release\/)?(stable|latest)(-[1-9](\.\d{1,2})?)?$/.test(text);
}
