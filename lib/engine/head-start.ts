// Runs phases ahead of their place, so that programs start while the rest is made. To an observer the order is the usual
// one: what such a phase reported or threw is held back until its turn.

import type { EventBody } from '../base/effects/events.js';
import { stopwatch } from '../base/time/clock.js';
import type { PhaseContext } from './phase.js';
import type { Session } from './session.js';
import { isWithin, type PlacedPhase } from './tree.js';
import type { HeadStart } from './workflow.js';

/** What one phase's `run` came to. */
interface Outcome {
  readonly events: readonly EventBody[];
  readonly milliseconds: number;
  readonly failure?: { readonly error: unknown };
}

/** The phases of one run that are ahead of their place. */
export interface PhasesAhead {
  take(headStart: HeadStart): Promise<void>;
  /** Reports what the phase did and throws what it threw. Returns false if it has not run. */
  replay(path: string): boolean;
  /** The time that a phase and its children have taken already. */
  millisecondsOf(path: string): number;
  /** Reports what was done by phases whose turn will not come, since the run has failed. */
  flush(): void;
}

export function createPhasesAhead(session: Session, context: PhaseContext, toDo: readonly PlacedPhase[]): PhasesAhead {
  const outcomes = new Map<string, Outcome>();

  async function isWanted(path: string): Promise<boolean> {
    for (const placed of toDo.filter((other) => isWithin(path, other.path))) {
      if (((await placed.phase.when?.(context)) ?? true) !== true) return false;
    }
    return true;
  }

  async function runAhead(path: string): Promise<boolean> {
    const { phase } = toDo.find((placed) => placed.path === path) ?? {};
    if (!phase || !(await isWanted(path))) return true;
    const elapsed = stopwatch(session.clock);
    const events: EventBody[] = [];
    let failure: Outcome['failure'];
    session.heldEvents = events;
    try {
      await phase.run?.(context);
    } catch (error) {
      failure = { error };
    }
    session.heldEvents = undefined;
    outcomes.set(path, { events, milliseconds: elapsed(), failure });
    return !failure;
  }

  return {
    take: (headStart) => headStart.run(context, runAhead),
    replay(path): boolean {
      const outcome = outcomes.get(path);
      outcomes.delete(path);
      for (const event of outcome?.events ?? []) session.emit(event);
      if (outcome?.failure) throw outcome.failure.error;
      return outcome !== undefined;
    },
    millisecondsOf: (path) =>
      [...outcomes].reduce((sum, [other, { milliseconds }]) => sum + (isWithin(other, path) ? milliseconds : 0), 0),
    flush(): void {
      const failed = session.phase;
      for (const [path, { events }] of outcomes) {
        session.phase = path;
        for (const event of events) session.emit(event);
      }
      session.phase = failed;
    },
  };
}
