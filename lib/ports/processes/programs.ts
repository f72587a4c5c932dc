import { posix } from 'node:path';
import { TkadmError } from '../../base/errors/error.js';
import type { ProcessExecutorOptions } from '../executor/port.js';
import type { HostPort } from '../host/port.js';

type Search = Pick<ProcessExecutorOptions, 'binDirectory' | 'assetsDirectory'>;

function sourceOf(program: string): string {
  if (program === 'etcd') return 'Get it from https://github.com/etcd-io/etcd/releases, or the package etcd-server.';
  if (program.startsWith('kube-'))
    return "Get it from https://kubernetes.io/releases/download/, or conda-forge's package kubernetes-server.";
  return 'Install it, or give the component its absolute path.';
}

/** The absolute path of each program. All that are missing are named at once. */
export async function findPrograms(host: HostPort, names: readonly string[], search: Search): Promise<string[]> {
  const folders = [search.binDirectory, search.assetsDirectory].flatMap((folder) =>
    folder === undefined ? [] : posix.resolve(folder),
  );
  const paths = await Promise.all(
    names.map(async (name) => {
      if (posix.isAbsolute(name)) return host.findProgram(posix.basename(name), [posix.dirname(name)]);
      return (await host.findProgram(name, folders)) ?? host.findProgram(name);
    }),
  );
  const missing = names.filter((_, index) => !paths[index]);
  if (missing.length === 0) return paths.map((path) => posix.resolve(`${path}`));
  throw new TkadmError({
    code: 'missing-program',
    message: `Cannot find ${missing.join(', ')} ${folders.map((folder) => `in ${folder} or `).join('')}on the PATH`,
    problems: missing.map((subject) => ({ subject, message: 'is missing', hint: sourceOf(subject) })),
    hint: 'Put the programs on the PATH, or name their folder with the option `binDirectory`.',
  });
}

/** The version that a program prints, without a `v` or a vendor's suffix. */
export async function programVersion(host: HostPort, path: string): Promise<string> {
  const { code, stdout, stderr } = await host.query({ command: path, args: ['--version'] });
  const version = /\d+\.\d+\.\d+(-(alpha|beta|rc)\.\d+)?/.exec(stdout)?.[0];
  if (code === 0 && version) return version;
  throw new TkadmError({
    code: 'command-failed',
    message: `\`${path} --version\` gave no version: ${(stderr || stdout).trim().split('\n')[0] || `exit code ${code}`}`,
    hint: "Check that it is the real program, built for this machine's processor.",
  });
}
