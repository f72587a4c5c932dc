// Many hosts often have the same warning. It is shown once, with their names.

import { someOf } from '../../lib/base/errors/names.js';
import type { Problem, TkadmEvent } from '../../lib/index.js';

export interface FoldedWarnings {
  /** Returns whether it has taken the event. */
  take(event: TkadmEvent): boolean;
  /** Shows the warnings of a preview, which are held back until it is complete. */
  flush(): void;
}

export function foldWarnings(warn: (problem: Problem) => void, dryRun: boolean): FoldedWarnings {
  const hostsOf = new Map<string, Set<string>>();
  const held = new Map<string, Problem>();
  function flush(): void {
    for (const [key, problem] of held) warn({ ...problem, location: someOf([...(hostsOf.get(key) ?? [])].sort()) });
    held.clear();
  }
  return {
    flush,
    take(event): boolean {
      const isPreview = dryRun || event.preview === true;
      if (!isPreview && event.kind === 'info' && event.topic === 'step-start') flush();
      if (event.kind !== 'warning' || event.host === undefined) return false;
      const key = JSON.stringify([event.message, event.hint]);
      const hosts = hostsOf.get(key) ?? new Set();
      if (hosts.has(event.host)) return true;
      hostsOf.set(key, hosts.add(event.host));
      if (isPreview) held.set(key, event);
      return isPreview;
    },
  };
}
