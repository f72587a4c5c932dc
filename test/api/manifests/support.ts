import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { type RunOptions, run } from 'tkadm';
import { manifests } from 'tkadm/phases';
import { runCommand } from '../../hosts/index.js';
import { core, documents } from '../../support/manifests.js';
import { folder, shared } from '../../support/shared-plane.js';

let count = 0;
export async function fileOf(objects: object[]) {
  const file = join(folder, `${count++}.yaml`);
  await writeFile(file, documents(...(objects.length > 0 ? objects : [{ apiVersion: 'v1', kind: 'List', items: [] }])));
  return file;
}

/** Applies a set. `changes` is sorted, and leaves out the set's record. */
export async function apply(name: string, objects: object[], { prune, ...options }: RunOptions = {}) {
  const warnings: string[] = [];
  const { changes: all } = await run([manifests({ name, files: [await fileOf(objects)], prune })], {
    kubeconfig: (await shared()).kubeconfig,
    ...options,
    onEvent(event) {
      if (event.kind === 'warning') warnings.push(event.message);
      options.onEvent?.(event);
    },
  });
  const own = all.filter(({ target }) => !target.includes('tkadm-manifests-'));
  const diff = own.flatMap((change) => change.diff?.match(/^[-+].*/gm) ?? []).map((line) => line.replace(/ +/, ''));
  return {
    all,
    warnings: warnings.sort(),
    diff,
    changes: own.map(({ action, target }) => `${action} ${target}`).sort(),
  };
}

export async function kubectl(words: string, ...objects: object[]) {
  const { kubeconfig } = await shared();
  const file = objects.length > 0 ? ['-f', await fileOf(objects)] : [];
  return runCommand([
    join(folder, 'bin/kubectl'),
    `--kubeconfig=${kubeconfig}`,
    `--cache-dir=${folder}/cache`,
    ...words.split(' '),
    ...file,
  ]);
}
export const get = async (words: string) => JSON.parse(await kubectl(`get ${words} -o=json`));

export const RBAC = 'rbac.authorization.k8s.io/v1';
export const map = (path: string, data?: object) => core('ConfigMap', path, { data });
