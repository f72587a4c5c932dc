import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { cachePath } from '../places.js';
import { KUBERNETES_VERSION } from '../support.js';
import { cached } from './cache.js';
import { type Installation, installWithConsent } from './consent.js';
import { missingPackages } from './packages.js';
import {
  condaPackages,
  corednsRelease,
  debianEtcd,
  etcdRelease,
  kubernetesRelease,
  type Source,
  systemPackage,
} from './sources.js';
import { missingSshPackages } from './ssh-packages.js';

const KUBERNETES_PROGRAMS = [
  'kubeadm',
  'kubectl',
  'kubelet',
  'kube-apiserver',
  'kube-controller-manager',
  'kube-scheduler',
  'kube-proxy',
] as const;
const ETCD_PROGRAMS = ['etcd', 'etcdctl', 'etcdutl'] as const;

export type Program =
  (typeof KUBERNETES_PROGRAMS)[number] | (typeof ETCD_PROGRAMS)[number] | 'coredns' | 'docker-registry';

/** Programs that are fetched together, into one folder of the cache. */
interface ProgramSet {
  name: string;
  programs: readonly Program[];
  source(): Promise<Source>;
}

function programSet(program: Program, version: string): ProgramSet {
  if (program === 'coredns') {
    const source = async (): Promise<Source> => (await condaPackages('coredns')) ?? corednsRelease();
    return { name: 'coredns', programs: ['coredns'], source };
  }
  if (program === 'docker-registry') {
    return { name: program, programs: [program], source: async () => systemPackage(program) };
  }
  if (program.startsWith('etcd')) {
    return { name: 'etcd', programs: ETCD_PROGRAMS, source: async () => (await debianEtcd()) ?? etcdRelease() };
  }
  const packages = [`kubernetes-server=${version}`, `kubernetes-client=${version}`];
  const source = async (): Promise<Source> => (await condaPackages(...packages)) ?? kubernetesRelease(version);
  return { name: `kubernetes-${version}`, programs: KUBERNETES_PROGRAMS, source };
}

async function missingPrograms(sets: readonly ProgramSet[]): Promise<Installation[]> {
  const missing: Installation[] = [];
  for (const set of sets) {
    const directory = cachePath(set.name);
    if (existsSync(directory)) continue;
    const source = await set.source();
    missing.push({
      description: `${directory}, from ${source.origin}`,
      install: () => cached(directory, (target, scratch) => source.fetch(set.programs, target, scratch)),
    });
  }
  return missing;
}

/** The path of a real program on this machine, fetched first if it is not in the cache. Needs no root. */
export async function programPath(program: Program, version = KUBERNETES_VERSION): Promise<string> {
  const set = programSet(program, version);
  await installWithConsent(await missingPrograms([set]));
  return join(cachePath(set.name), program);
}

/** Installs, after one question, the programs of these versions, and with `hosts` all else that hosts need. */
export async function installPrograms(versions: readonly string[], { hosts }: { hosts: boolean }): Promise<void> {
  const sets = versions.map((version) => programSet('kubeadm', version));
  sets.push(programSet('etcd', KUBERNETES_VERSION));
  if (hosts) sets.push(programSet('coredns', KUBERNETES_VERSION), programSet('docker-registry', KUBERNETES_VERSION));
  await installWithConsent([
    ...(hosts ? [...missingPackages(), ...missingSshPackages()] : []),
    ...(await missingPrograms(sets)),
  ]);
}
