import type { TkadmEvent } from '../../lib/index.js';
import { createCanvas, type Screen, spinnerAt } from './canvas.js';
import type { Display } from './plain.js';
import { formatTime, indent, oneLine, type Paint, printable } from './text.js';

const TIME_WIDTH = 6;

interface Running {
  readonly name: string;
  readonly summary: string;
  readonly since: number;
  /** The summary of the child that is at work. */
  step: string;
  readonly notes: string[];
}

/** A list of the top-level phases. Those that have ended scroll up, and the rest are redrawn below them. */
export function createLiveDisplay(screen: Screen, paint: Paint, phases: readonly string[]): Display {
  let pending = phases.filter((path) => !path.includes('/'));
  const nameWidth = Math.max(0, ...pending.map(({ length }) => length));
  const waits = new Map<string, string>();
  let running: Running | undefined;
  const canvas = createCanvas(screen);
  const { fit } = canvas;
  const row = (mark: string, name: string, time: string, text: string): string =>
    `${mark} ${fit(`${name.padEnd(nameWidth)} ${time.padStart(TIME_WIDTH)}  ${oneLine(text)}`, 2)}`;

  function draw(settled: readonly string[] = []): void {
    const elapsed = performance.now() - (running?.since ?? 0);
    const spinner = paint('cyan', spinnerAt(elapsed));
    const live = [
      ...(running ? [row(spinner, running.name, formatTime(elapsed), running.step)] : []),
      ...[...waits.values()].map((wait) => `    ${paint('yellow', fit(wait, 4))}`),
      ...pending.map((name) => paint('dim', `· ${fit(name, 2)}`)),
    ];
    canvas.draw(settled, live, running && (() => draw()));
  }

  /** Takes an event in, and returns the lines that it settles. */
  function absorb(event: TkadmEvent): string[] {
    const { phase = '' } = event;
    const isTop = !phase.includes('/');
    if (isTop) pending = pending.filter((name) => name !== phase);
    switch (event.kind) {
      case 'phase-start':
        if (isTop) running = { name: phase, summary: event.summary, since: performance.now(), step: '', notes: [] };
        if (running) running.step = event.summary;
        return [];
      case 'phase-skip':
        if (isTop) return [paint('dim', row('-', phase, '', `Skipped: ${event.reason}`))];
        running?.notes.push(`Skipped ${phase}: ${event.reason}`);
        return [];
      case 'phase-end': {
        waits.clear();
        if (!isTop || !running) return [];
        const { summary, notes } = running;
        running = undefined;
        if (event.status === 'failed') pending = [];
        const mark = event.status === 'done' ? paint('green', '✔') : paint('red', '✖');
        const said = notes.map((note) => paint('dim', indent(printable(note), '    ')));
        return [row(mark, phase, formatTime(event.milliseconds), summary), ...said];
      }
      case 'wait':
        waits.set(event.what, oneLine(`Waiting for ${event.what}${event.reason ? `: ${event.reason}` : ''}`));
        return [];
      case 'wait-end':
        waits.delete(event.what);
        return [];
      case 'info':
        running?.notes.push(event.message);
        return running ? [] : [printable(event.message)];
      default:
        return [];
    }
  }

  return {
    onEvent: (event) => draw(absorb(event)),
    clear: canvas.clear,
  };
}
