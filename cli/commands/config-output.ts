import { constants, type FileHandle, open, stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { codeOf, messageOf, TkadmError } from '../../lib/base/errors/error.js';
import { type SessionOptions, withSession } from '../../lib/engine/session.js';

/** Saves a config where the user said. A device or a pipe, such as /dev/stdout, is written into rather than replaced. */
export function saveConfig(
  target: { path: string; rootfs?: string },
  yaml: string,
  session: SessionOptions,
): Promise<void> {
  const { path, rootfs } = target;
  return withSession(session, async ({ host, gate }) => {
    // It may hold a token or a certificate key.
    if ((await host.stat(path))?.type !== 'other')
      return void (await host.ensureFile({ path, content: yaml, mode: 0o600 }));
    const device = rootfs === undefined ? path : join(rootfs, (await host.realPath(path)) ?? path);
    await writeInto(device, yaml, gate.signal).catch((cause: unknown) => {
      if (gate.signal.aborted)
        throw new TkadmError({ code: 'cancelled', message: `Stopped before ${path} was read`, cause });
      const hint = 'Give the path of a file, or leave out --new-config to print the result.';
      throw new TkadmError({
        code: 'unwritable-file',
        message: `Cannot write ${path}: ${messageOf(cause)}`,
        hint,
        cause,
      });
    });
  });
}

async function writeInto(device: string, text: string, signal: AbortSignal): Promise<void> {
  const held = await openOnceRead(device, signal);
  try {
    await writeFile(device, text, { flag: constants.O_WRONLY });
  } finally {
    await held.close();
  }
}

/** Polls, since a plain open of a pipe blocks until it has a reader, where Ctrl-C cannot end it. */
async function openOnceRead(device: string, signal: AbortSignal): Promise<FileHandle> {
  for (;;) {
    try {
      return await open(device, constants.O_WRONLY | constants.O_NONBLOCK);
    } catch (error) {
      if (codeOf(error) !== 'ENXIO' || !(await stat(device)).isFIFO()) throw error;
      await setTimeout(50, undefined, { signal });
    }
  }
}
