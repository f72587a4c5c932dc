import { createHash } from 'node:crypto';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { redact } from '../../base/effects/redact.js';
import { codeOf, messageOf, TkadmError } from '../../base/errors/error.js';
import { NotYet, retry } from '../../base/time/retry.js';
import type { PhaseContext } from '../../engine/phase.js';
import { streamDownload } from '../../ports/host/download.js';
import { ownFiles, type SourceFiles } from '../../ports/host/own-files.js';
import type { HostPort } from '../../ports/host/port.js';

export type Context = Pick<PhaseContext, 'host' | 'report' | 'clock' | 'signal'>;

/** The release's names for what `uname -m` prints. */
const ARCHITECTURES: Readonly<Record<string, string>> = {
  x86_64: 'amd64',
  aarch64: 'arm64',
  arm64: 'arm64',
  ppc64le: 'ppc64le',
  s390x: 's390x',
};
const ATTEMPTS = 5;
const DOWNLOAD_TIMEOUT = 3_600_000;
/** A server that sends nothing for this long has gone. */
const SILENCE = 15_000;
const LARGEST_TEXT = 2 ** 20;

export const RELEASES_URL = 'https://dl.k8s.io/release';

/** A file to download, with the digest that its publisher gives for it. */
export interface CheckedFile {
  readonly url: string;
  readonly algorithm: 'sha256' | 'sha512';
  readonly digest: string;
}

/** This host's processor, as releases name it. */
export async function architectureOf(host: HostPort): Promise<string> {
  const machine = (await host.query({ command: 'uname', args: ['-m'] })).stdout.trim();
  const architecture = ARCHITECTURES[machine];
  if (architecture) return architecture;
  const message = `Kubernetes has no release for the processor "${machine}"`;
  throw new TkadmError({
    code: 'unsupported-platform',
    message,
    hint: 'Give a kubelet of your own with the option `programs`.',
  });
}

/** The folder of the official release that has this host's programs. */
export async function releaseUrl(host: HostPort, version: string): Promise<string> {
  return `${RELEASES_URL}/${version}/bin/linux/${await architectureOf(host)}`;
}

/** A small file, such as a list of checksums. */
export async function downloadText(context: Context, url: string): Promise<string> {
  return `${await withRetries(context, () => buffer(fetched(context, url, LARGEST_TEXT)))}`;
}

/** Writes a download to a file, whole and checked or not at all. */
export function downloadFile(
  context: Context,
  { url, algorithm, digest }: CheckedFile,
  target: { readonly path: string; readonly mode: number },
): Promise<void> {
  const content = (): AsyncIterable<Uint8Array> => checked(fetched(context, url), url, digest, algorithm);
  return withRetries(context, () => context.host.writeStream({ ...target, content }));
}

/** A program that a folder or a server has. */
export interface OfferedProgram {
  readonly from: string;
  /** Writes it to a file of the host, whole and checked or not at all. */
  copyTo(path: string, mode?: number): Promise<void>;
}

/**
 * Finds a program in a folder of the host, at an http or https URL, or in the folder of this machine that a `file:` URL
 * names. Its checksum is in `NAME.sha256` beside it, which only a folder may lack.
 */
export async function offeredProgram(context: Context, source: string, name: string): Promise<OfferedProgram> {
  const { host, report } = context;
  const { from, files } = placeOf(host, source, name);
  if (files && (await files.stat(from))?.type !== 'file') {
    const message = `There is no file ${from}${files === host ? '' : ' on the machine that runs tkadm'}`;
    const hint = `Give the option \`programs\` the folder that holds ${name}.`;
    throw new TkadmError({ code: 'missing-program', message, hint });
  }
  const sumFile = `${from}.sha256`;
  const sums = files ? await files.readText(sumFile) : await downloadText(context, sumFile);
  const expected = sums === undefined ? undefined : checksumIn(sums, sumFile);
  const content = (): AsyncIterable<Uint8Array> =>
    checked(files?.readStream(from) ?? fetched(context, from), from, expected);
  return {
    from: redact(from),
    copyTo(path, mode = 0o755): Promise<void> {
      report.info(`Taking ${name} from ${from}`);
      return withRetries(context, () => host.writeStream({ path, mode, content }));
    },
  };
}

/** Where a source has a program, and whose files to read for it. A server has none. */
function placeOf(host: HostPort, source: string, name: string): { from: string; files?: SourceFiles } {
  const from = `${source.replace(/\/+$/, '')}/${name}`;
  if (/^https?:\/\//i.test(source) && URL.canParse(source)) return { from };
  if (!/^file:|:\/\//i.test(source)) return { from, files: host };
  try {
    return { from: join(fileURLToPath(source), name), files: ownFiles };
  } catch (cause) {
    const message = `${redact(source)} is neither a folder, nor an http or https URL, nor the file: URL of a folder`;
    throw new TkadmError({ code: 'invalid-usage', message, hint: 'Correct the option `programs`.', cause });
  }
}

/** The digest alone, as the release has it, or one line of sha256sum. */
export function checksumIn(text: string, file: string): string {
  const [digest, ...others] = text.match(/\b[0-9a-f]{64}\b/gi) ?? [];
  if (digest && others.length === 0) return digest.toLowerCase();
  throw new TkadmError({
    code: 'wrong-checksum',
    message: `${redact(file)} does not hold exactly one SHA-256 checksum`,
    hint: 'Take that file from the Kubernetes release, or make it with sha256sum.',
  });
}

async function* checked(
  chunks: AsyncIterable<Uint8Array>,
  from: string,
  expected?: string,
  algorithm: CheckedFile['algorithm'] = 'sha256',
): AsyncGenerator<Uint8Array> {
  const hash = createHash(algorithm);
  for await (const chunk of chunks) {
    hash.update(chunk);
    yield chunk;
  }
  const actual = hash.digest('hex');
  if (expected === undefined || actual === expected) return;
  throw new TkadmError({
    code: 'wrong-checksum',
    message: `${redact(from)} has the checksum ${actual} and not ${expected}, so it was not installed`,
    hint: 'The file is damaged, or is not the one that the checksum is for. Get both again.',
  });
}

async function* fetched({ host, signal }: Context, url: string, largest = Infinity): AsyncGenerator<Uint8Array> {
  const silent = new AbortController();
  const timer = setTimeout(() => silent.abort(), SILENCE);
  try {
    const { status, body } = await streamDownload(host, url, AbortSignal.any([signal, silent.signal]));
    if (status !== 200) throw downloadFailed(url, `the server answered ${status}`, status >= 500 || status === 429);
    let size = 0;
    for await (const chunk of body) {
      size += chunk.length;
      if (size > largest) throw downloadFailed(url, 'it is far too large', false);
      yield chunk;
      timer.refresh();
    }
  } catch (error) {
    signal.throwIfAborted();
    if (error instanceof TkadmError) throw error;
    throw downloadFailed(url, silent.signal.aborted ? `no answer for ${SILENCE / 1000} s` : messageOf(error), true);
  } finally {
    clearTimeout(timer);
  }
}

function downloadFailed(url: string, reason: string, mayPass: boolean): TkadmError {
  return new TkadmError({
    code: mayPass ? 'download-failed' : 'download-refused',
    message: redact(`Cannot download ${url}: ${reason}`),
    hint: mayPass
      ? "Check the host's network and proxy settings, or give a folder or a mirror with the option `programs`."
      : 'Check the option `kubernetesVersion`, and that any URL in the option `programs` serves the program with its .sha256 file.',
  });
}

function withRetries<T>({ report, clock, signal }: Context, work: () => Promise<T>): Promise<T> {
  let attempts = 0;
  return retry({ what: 'a download', timeout: DOWNLOAD_TIMEOUT, hasOwnDeadline: true, clock, signal }, () =>
    work().catch((error: unknown) => {
      if (codeOf(error) !== 'download-failed' || ++attempts === ATTEMPTS) throw error;
      report.warn(messageOf(error), { hint: `It is tried ${ATTEMPTS} times.` });
      throw new NotYet(messageOf(error), { after: 1_000 * attempts });
    }),
  );
}
