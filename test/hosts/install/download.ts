import { createHash } from 'node:crypto';
import { createWriteStream } from 'node:fs';
import { rm } from 'node:fs/promises';
import { basename } from 'node:path';
import { pipeline } from 'node:stream/promises';

/** Saves `url` as an executable file, and keeps it only if its SHA-256 is the one published at `checksumUrl`. */
export async function download(url: string, checksumUrl: string, file: string): Promise<void> {
  const expected = findChecksum(await (await get(checksumUrl)).text(), basename(url));
  if (!expected) throw new Error(`${checksumUrl} holds no SHA-256 checksum for ${basename(url)}`);
  const hash = createHash('sha256');
  async function* hashed(): AsyncGenerator<Uint8Array> {
    for await (const chunk of (await get(url)).body ?? []) {
      hash.update(chunk);
      yield chunk;
    }
  }
  try {
    await pipeline(hashed, createWriteStream(file, { mode: 0o755 }));
    const actual = hash.digest('hex');
    if (actual !== expected) throw new Error(`${url} has the checksum ${actual}, but ${expected} is published`);
  } catch (error) {
    await rm(file, { force: true });
    throw error;
  }
}

async function get(url: string): Promise<Response> {
  const response = await fetch(url).catch((cause: unknown) => {
    throw new Error(`Cannot reach ${url}`, { cause });
  });
  if (!response.ok) throw new Error(`${url} answered ${response.status}`);
  return response;
}

/** A checksum file is one bare digest, or lines as sha256sum prints them. */
function findChecksum(text: string, fileName: string): string | undefined {
  for (const line of text.split('\n')) {
    const [, digest, name] = /^([0-9a-f]{64})(?:\s+\*?(\S+))?$/.exec(line.trim()) ?? [];
    if (digest && (name === undefined || basename(name) === fileName)) return digest;
  }
  return undefined;
}
