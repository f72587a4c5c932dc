import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import type { ExecutionContext } from 'ava';
import { KUBERNETES_VERSION, programPath, tryCommand } from '../../hosts/index.js';

export const TKADM = resolve('dist/bin/tkadm.js');
export const TOKEN = 'abcdef.0123456789abcdef';
export const VERSION = `--kubernetes-version=${KUBERNETES_VERSION}`;

export const tkadm = (...args: string[]) => tryCommand([TKADM, ...args]);
export const kubeadm = async (...args: string[]) => tryCommand([await programPath('kubeadm'), ...args]);

export async function scratch(t: ExecutionContext) {
  const folder = await mkdtemp(join(tmpdir(), 'tkadm-cli-'));
  t.teardown(() => rm(folder, { recursive: true, force: true }));
  return folder;
}
