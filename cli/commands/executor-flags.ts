import type { ProcessExecutorOptions } from '../../lib/index.js';
import { choice, type FlagValues, text } from '../frame/flags.js';
import { usageError } from '../frame/usage.js';

export const executorFlags = {
  executor: choice('What runs the control plane; process needs no root, kubelet or runtime', ['static-pod', 'process']),
  'state-dir': text('With --executor process: the folder for all files, logs and data'),
};

export const binDirFlag = { 'bin-dir': text('With --executor process: where to look for programs before the PATH') };

/** The executor that the flags ask for. A stray `--state-dir` must not lead to a run on the host itself. */
export function executorFrom(
  flags: FlagValues<typeof executorFlags> & Partial<FlagValues<typeof binDirFlag>>,
): ProcessExecutorOptions | undefined {
  const { executor, 'state-dir': stateDirectory, 'bin-dir': binDirectory } = flags;
  if (executor === 'process') {
    if (!stateDirectory) throw usageError('--executor process needs --state-dir');
    return { kind: 'process', stateDirectory, binDirectory };
  }
  const stray = (['state-dir', 'bin-dir'] as const).find((name) => flags[name] !== undefined);
  if (stray) throw usageError(`--${stray} needs --executor process`);
  return undefined;
}
