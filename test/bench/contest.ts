import type { Lab } from '../hosts/lab.js';
import { type Race, RUNNERS, type Runner } from './race.js';

/** Work that tkadm and a rival are timed on. Each turn has fresh hosts, with their images present. */
export interface Contest {
  /** For `--only`. */
  name: string;
  title: string;
  /** What tkadm is compared with. */
  rival: string;
  /** The most that tkadm's time should be, as a share of the rival's. A runner without one does not take part. */
  targets: Partial<Record<Exclude<Runner, 'rival'>, number>>;
  /** More for short work, whose time varies most. */
  runs: number;
  run(lab: Lab, race: Race): Promise<void>;
}

export function runnersOf({ targets }: Pick<Contest, 'targets'>): Runner[] {
  return RUNNERS.filter((runner) => runner === 'rival' || runner in targets);
}
