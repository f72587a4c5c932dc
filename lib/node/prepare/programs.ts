import { createHash } from 'node:crypto';
import { posix } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { redact } from '../../base/effects/redact.js';
import { codeOf, messageOf, TkadmError } from '../../base/errors/error.js';
import { NotYet, retry } from '../../base/time/retry.js';
import type { PhaseContext } from '../../engine/phase.js';
import { streamDownload } from '../../ports/host/download.js';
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

/**
 * Installs the program that `path` names from a folder or a URL, whole and checked or not at all. Its checksum is in
 * `NAME.sha256` beside it, which only a folder may lack.
 */
export async function installProgram(context: Context, source: string, path: string): Promise<void> {
  const { host } = context;
  const isUrl = /^https?:\/\//i.test(source);
  if (isUrl ? !URL.canParse(source) : source.includes('://')) {
    const message = `${redact(source)} is neither a folder nor an http or https URL`;
    throw new TkadmError({ code: 'invalid-usage', message, hint: 'Correct the option `programs`.' });
  }
  const from = `${source.replace(/\/+$/, '')}/${posix.basename(path)}`;
  if (!isUrl && (await host.stat(from))?.type !== 'file') {
    const hint = `Give the option \`programs\` the folder that holds ${posix.basename(path)}.`;
    throw new TkadmError({ code: 'missing-program', message: `There is no file ${from}`, hint });
  }
  const sumFile = `${from}.sha256`;
  const sums = isUrl ? await downloadText(context, sumFile) : await host.readText(sumFile);
  const expected = sums === undefined ? undefined : checksumIn(sums, sumFile);
  context.report.info(`Taking ${posix.basename(path)} from ${from}`);
  const content = (): AsyncIterable<Uint8Array> =>
    checked(isUrl ? fetched(context, from) : host.readStream(from), from, expected);
  await withRetries(context, () => host.writeStream({ path, mode: 0o755, content }));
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
