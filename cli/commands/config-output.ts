import { constants, type FileHandle, open, stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { codeOf, messageOf } from '../../lib/base/errors/error.js';
import { type SessionOptions, TkadmError } from '../../lib/index.js';
import { hostOf } from '../frame/host.js';

/** This machine's path of a device or a pipe, such as /dev/stdout, which is written into rather than replaced. */
export async function deviceAt(
  path: string,
  rootfs: string | undefined,
  session: SessionOptions,
): Promise<string | undefined> {
  const host = hostOf(session);
  // A path that cannot be looked at is left to the library, which explains why.
  if ((await host.stat(path).catch(() => undefined))?.type !== 'other') return undefined;
  return rootfs === undefined ? path : join(rootfs, (await host.realPath(path)) ?? path);
}

export async function writeToDevice(device: string, text: string, signal?: AbortSignal): Promise<void> {
  await writeInto(device, text, signal).catch((cause: unknown) => {
    if (signal?.aborted)
      throw new TkadmError({ code: 'cancelled', message: `Stopped before ${device} was read`, cause });
    const hint = 'Give the path of a file, or leave out --new-config to print the result.';
    throw new TkadmError({
      code: 'unwritable-file',
      message: `Cannot write ${device}: ${messageOf(cause)}`,
      hint,
      cause,
    });
  });
}

async function writeInto(device: string, text: string, signal?: AbortSignal): Promise<void> {
  const held = await openOnceRead(device, signal);
  try {
    await writeFile(device, text, { flag: constants.O_WRONLY });
  } finally {
    await held.close();
  }
}

/** Polls, since a plain open of a pipe blocks until it has a reader, where Ctrl-C cannot end it. */
async function openOnceRead(device: string, signal?: AbortSignal): Promise<FileHandle> {
  for (;;) {
    try {
      return await open(device, constants.O_WRONLY | constants.O_NONBLOCK);
    } catch (error) {
      if (codeOf(error) !== 'ENXIO' || !(await stat(device)).isFIFO()) throw error;
      await setTimeout(50, undefined, { signal });
    }
  }
}
