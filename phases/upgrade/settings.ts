import type { Config, UpgradeConfiguration } from '../../lib/model/config/config.js';
/** An `upgrade` command, and its section of the UpgradeConfiguration. */
export type UpgradeCommand = 'plan' | 'diff' | 'apply' | 'node';

/** The fields that any of the sections has. */
export type UpgradeSettings = NonNullable<UpgradeConfiguration['apply']>;

export function settingsOf({ upgrade }: Config, command: UpgradeCommand): UpgradeSettings {
  return upgrade?.[command] ?? {};
}
