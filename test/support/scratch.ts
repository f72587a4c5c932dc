import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { ExecutionContext } from 'ava';

/** A folder that is removed when the test ends. */
export async function scratchFolder(t: ExecutionContext): Promise<string> {
  const folder = await mkdtemp(join(tmpdir(), 'tkadm-test-'));
  t.teardown(() => rm(folder, { recursive: true, force: true }));
  return folder;
}

/** A config that needs nothing from the machine that the tests run on. */
export const SELF_CONTAINED = {
  cluster: { kubernetesVersion: 'v1.34.3', encryptionAlgorithm: 'ECDSA-P256' },
  init: { nodeRegistration: { name: 'cp1' }, localAPIEndpoint: { advertiseAddress: '192.0.2.11' } },
} as const;
