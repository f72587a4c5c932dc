// One control plane for all tests of a file. It starts with the first test that asks for it.

import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import test from 'ava';
import { type EmbeddedControlPlane, startControlPlane } from 'tkadm/phases';
import { linkPrograms } from './programs.js';

let started: Promise<EmbeddedControlPlane> | undefined;
/** A scratch folder. Its `bin` has the programs once the control plane has started. */
export const folder = await mkdtemp(join(tmpdir(), 'tkadm-test-'));
export function shared() {
  started ??= linkPrograms(folder).then((binDirectory) => startControlPlane({ binDirectory }));
  return started;
}
test.after.always(async () => {
  await (await started)?.stop();
  await rm(folder, { recursive: true });
});
