import { tryParseVersion } from '../../../base/versions/version.js';
import type { PhaseContext } from '../../../engine/phase.js';

export type Context = Pick<PhaseContext, 'host' | 'report' | 'clock' | 'signal' | 'options'>;

/** One way in which a kubelet is installed. Each of its steps is safe to take again. */
export interface Installer {
  /** An installation was interrupted so early that the kubelet's file cannot be trusted. */
  readonly isDamaged?: boolean;
  /** Gets this version onto the host, and changes nothing that runs. */
  fetch(context: Context, version: string): Promise<void>;
  /** Puts what was fetched in the kubelet's place. */
  install(context: Context, version: string): Promise<void>;
  /** Ends an installation, also that of a run which was killed. */
  settle?(context: Context): Promise<void>;
  /** The old kubelet, for an installer that keeps it until the new one has come up. */
  readonly previous?: {
    exists(): Promise<boolean>;
    putBack(): Promise<void>;
    discard(): Promise<void>;
  };
}

/** Whether a kubelet will do for a version: it is that one, or a later patch of its minor. */
export function fits(found: string | undefined, wanted: string): boolean {
  const [has, needs] = [tryParseVersion(found ?? ''), tryParseVersion(wanted)];
  if (!found || !has || has.major !== needs?.major || has.minor !== needs.minor) return false;
  // A vendor's suffix, as in v1.34.3-eks-1, does not make a prerelease.
  const isPrerelease = /-(alpha|beta|rc)\b/.test(found);
  return found === wanted || has.patch > needs.patch || (has.patch === needs.patch && !isPrerelease);
}

/** A Kubernetes version as packages write it, without their own revision. */
export function upstreamOf(version: string): string {
  return version.replace(/^v|\+.*/g, '').replace('-', '~');
}
