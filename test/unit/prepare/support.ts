import { posix } from 'node:path';
import { createMemoryHost, type HostFacts, type RunOptions, run } from '../../../lib/index.js';
import { prepare } from '../../../phases/index.js';

const CONTAINERD_DEFAULTS = `version = 3
[plugins.'io.containerd.cri.v1.images'.pinned_images]
sandbox = 'registry.k8s.io/pause:3.10'
[plugins.'io.containerd.cri.v1.runtime'.cni]
bin_dirs = ['/opt/cni/bin']
`;

interface System {
  files?: Record<string, string | Uint8Array>;
  programs?: string[];
  /** What commands print, by how they start. An error is what they fail with. Others succeed in silence. */
  answers?: Record<string, string | Error | (() => string | Error)>;
  facts?: Partial<HostFacts>;
}

/** A host in memory that records the commands that change it. */
export async function imaginarySystem({ files, programs = [], answers = {}, facts }: System = {}) {
  const known = {
    'systemd-detect-virt': new Error('none'),
    'containerd config default': CONTAINERD_DEFAULTS,
    'kubelet --version': 'Kubernetes v1.34.3',
    'uname -m': 'aarch64\n',
    ...answers,
  };
  const host = await createMemoryHost({
    files,
    facts,
    async exec({ command, args = [] }) {
      const line = [posix.basename(command), ...args].join(' ');
      const given = Object.entries(known).findLast(([start]) => line.startsWith(start))?.[1] ?? '';
      const answer = typeof given === 'function' ? given() : given;
      return answer instanceof Error
        ? { code: 1, stdout: '', stderr: answer.message }
        : { code: 0, stdout: answer, stderr: '' };
    },
  });
  await host.makeDirectory('/usr/bin', 0o755);
  for (const name of programs) await host.writeFile(`/usr/bin/${name}`, new Uint8Array(), 0o755);

  /** Runs one phase, and returns the targets of its changes, its diffs and its warnings. */
  async function runPhase(only: string, options: RunOptions = {}) {
    const warnings: string[] = [];
    const onEvent: RunOptions['onEvent'] = (event) => event.kind === 'warning' && warnings.push(event.message);
    const { changes } = await run(prepare, { host, only, onEvent, ...options });
    return { changed: changes.map(({ target }) => target), diff: changes.map(({ diff }) => diff).join(''), warnings };
  }
  return { host, runPhase };
}
