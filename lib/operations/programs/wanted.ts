import { TkadmError } from '../../base/errors/error.js';
import { NEWEST_VERIFIED_VERSION, releaseFor } from '../../base/versions/table.js';
import { tryParseVersion, withV } from '../../base/versions/version.js';

/** A release such as `v1.34.3`, or a minor version such as `v1.34` that stands for any of its releases. */
export interface WantedVersion {
  readonly name: string;
  readonly isExact: boolean;
}

/** Reads `1.34.3`, `v1.34.3`, `1.34`, or setup-envtest's `1.34.x`. It refuses a version that tkadm cannot run. */
export function parseWantedVersion(text: unknown): WantedVersion {
  // A number cannot tell 1.4 from 1.40.
  const name = typeof text === 'string' ? withV(text).replace(/^(v\d+\.\d+)\.x$/, '$1') : '';
  const isExact = /^v\d+\.\d+\.\d+(-(alpha|beta|rc)\.\d+)?$/.test(name);
  const first = isExact ? name : `${name}.0`;
  if (!(isExact || /^v\d+\.\d+$/.test(name)) || !tryParseVersion(first)) {
    throw new TkadmError({
      code: 'invalid-usage',
      message: `${JSON.stringify(text)} is not a Kubernetes version`,
      hint: `Give \`version\` a string with a release, such as '${NEWEST_VERIFIED_VERSION}', or with only its first two numbers.`,
    });
  }
  releaseFor(first);
  return { name, isExact };
}

/** The newest of these releases that is wanted. A minor version never stands for a pre-release. */
export function newestWanted({ name, isExact }: WantedVersion, releases: readonly string[]): string | undefined {
  if (isExact) return releases.find((release) => release === name);
  const patchOf = (release: string): number => Number(release.slice(name.length + 1));
  return releases
    .filter((release) => /^(v\d+\.\d+)\.\d+$/.exec(release)?.[1] === name)
    .sort((a, b) => patchOf(b) - patchOf(a))[0];
}
