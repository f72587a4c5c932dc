import { posix } from 'node:path';
import { TkadmError } from '../../../lib/base/errors/error.js';
import { withV } from '../../../lib/base/versions/version.js';
import { type CacheOptions, cachedPrograms } from '../../../lib/operations/programs/cache.js';
import { newestWanted, parseWantedVersion } from '../../../lib/operations/programs/wanted.js';
import type { ProcessExecutorOptions } from '../../../lib/ports/executor/port.js';
import type { HostPort } from '../../../lib/ports/host/port.js';
import { findPrograms, programVersion } from '../../../lib/ports/processes/programs.js';

type Search = Pick<ProcessExecutorOptions, 'binDirectory' | 'assetsDirectory' | 'knownVersion'>;

interface Options extends Pick<CacheOptions, 'onEvent' | 'signal' | 'clock'> {
  readonly version?: string;
  readonly binDirectory?: string;
  readonly download?: Pick<CacheOptions, 'mirror' | 'cacheDirectory'>;
}

const CONTROLLERS = ['kube-controller-manager', 'kube-scheduler'];

/** The folders that have these programs, after any download. */
export async function locatePrograms(host: HostPort, programs: readonly string[], options: Options): Promise<Search> {
  const { binDirectory, download, onEvent, signal, clock } = options;
  const assetsDirectory = (await host.facts()).env.KUBEBUILDER_ASSETS || undefined;
  if (options.version === undefined) return requireAtHand(host, programs, { binDirectory, assetsDirectory });
  if (binDirectory !== undefined) {
    const message = '`version` and `binDirectory` both say which programs to run';
    throw new TkadmError({ code: 'invalid-usage', message, hint: 'Leave out one of them.' });
  }
  const version = parseWantedVersion(options.version);
  const assetsVersion = assetsDirectory && (await releaseIn(host, assetsDirectory, programs));
  if (assetsVersion && newestWanted(version, [assetsVersion])) return { assetsDirectory, knownVersion: assetsVersion };
  const folder = await cachedPrograms({ ...download, version, programs, onEvent, signal, clock });
  return { binDirectory: folder, knownVersion: posix.basename(folder) };
}

/** The release of a folder's API server, if all the programs are there. */
async function releaseIn(host: HostPort, folder: string, programs: readonly string[]): Promise<string | undefined> {
  const paths = await Promise.all(programs.map((name) => host.findProgram(name, [posix.resolve(folder)])));
  const apiServer = paths[programs.indexOf('kube-apiserver')];
  return apiServer && !paths.includes(undefined) ? withV(await programVersion(host, apiServer)) : undefined;
}

async function requireAtHand(host: HostPort, programs: readonly string[], search: Search): Promise<Search> {
  const { binDirectory, assetsDirectory } = search;
  // Going on with the PATH would run another version than the one that was meant.
  if (binDirectory === undefined && assetsDirectory && !(await host.inputs.list(assetsDirectory))) {
    const message = `KUBEBUILDER_ASSETS is ${JSON.stringify(assetsDirectory)}, which is not a folder`;
    const hint = 'Set it to what `setup-envtest use -p path` prints, or unset it.';
    throw new TkadmError({ code: 'missing-program', message, hint });
  }
  try {
    await findPrograms(host, programs, search);
    return search;
  } catch (error) {
    if (!(error instanceof TkadmError)) throw error;
    const hint = error.problems.every(({ subject = '' }) => CONTROLLERS.includes(subject))
      ? 'Set `controllers: false` to run only etcd and the API server, as envtest does. On Linux, `version` downloads all four programs.'
      : "Set `version`, such as '1.34', to download the programs, or give their folder as `binDirectory`.";
    throw new TkadmError({ ...error.toJSON(), hint });
  }
}
