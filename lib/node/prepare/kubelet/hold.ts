// A package manager drops a package's hold, or needs it lifted, to upgrade the package.

import * as z from 'zod/mini';
import { TkadmError } from '../../../base/errors/error.js';
import { TKADM_DIRECTORY } from '../../../model/paths.js';
import type { Command } from '../../../ports/host/host.js';
import { printRecord } from '../../../ports/host/records.js';
import { recall, remember } from '../../store/store.js';
import { tryPackageCommand } from '../packages.js';
import type { Context } from './installer.js';

/** The kubelet's package is to be held again. */
const KUBELET_HOLD = {
  path: `${TKADM_DIRECTORY}/kubelet-hold.json`,
  reset: 'remove',
  backup: 'omit',
  formatVersion: 2,
  schema: () => z.object({ package: z.string() }),
} as const;

/** What keeps one package at its version. */
export interface Hold {
  readonly name: string;
  isSet(): Promise<boolean>;
  readonly set: Command;
  /** Nothing if the upgrade lifts it by itself. */
  readonly lift?: Command;
}

/** Does work that costs a package its hold, and sets the hold again, whatever comes of the work. */
export async function despiteHold(context: Context, hold: Hold, work: () => Promise<void>): Promise<void> {
  const { host } = context;
  const isHeld = await hold.isSet();
  if (isHeld) await remember(host.notes, KUBELET_HOLD, printRecord(KUBELET_HOLD, { package: hold.name }));
  try {
    if (isHeld && hold.lift) await runPackageCommand(context, hold.lift);
    await work();
  } finally {
    // Also in a run that was told to stop.
    await restoreHold({ ...context, signal: new AbortController().signal }, hold);
  }
}

/** Sets a hold that this run or a killed one has taken away. */
export async function restoreHold(context: Context, hold: Hold): Promise<void> {
  const { notes } = context.host;
  if ((await recall(notes, KUBELET_HOLD))?.package !== hold.name) return;
  if (!(await hold.isSet())) await runPackageCommand(context, hold.set);
  await notes.remove(KUBELET_HOLD.path);
}

/** Runs a package manager once no other is at work, and fails if it does. */
export async function runPackageCommand(
  context: Context,
  command: Command,
  hint = 'Mend what the package manager names, and run the same command again.',
): Promise<void> {
  const message = await tryPackageCommand(context, command);
  if (message) throw new TkadmError({ code: 'command-failed', message, hint });
}
