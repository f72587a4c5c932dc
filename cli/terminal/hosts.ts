// The progress of a command that works on several hosts.

import type { TkadmEvent } from '../../lib/index.js';
import { createCanvas, type Screen, spinnerAt } from './canvas.js';
import type { Display } from './plain.js';
import type { Output } from './terminal.js';
import { formatTime, oneLine, type Paint } from './text.js';

/** Stands for a host in the steps that concern none. It cannot be a node's name. */
const WHOLE_CLUSTER = '(cluster)';

interface Row {
  /** The step that is under way or, without `since`, the last that ended. */
  title: string;
  since?: number;
  detail: string;
}

/** A row for each host on a terminal, and otherwise a line for each step. A preview's own progress is not shown. */
export function createHostsDisplay(
  { write, paint, screen }: Output,
  hosts: readonly string[],
  dryRun: boolean,
): Display {
  const display = screen ? createRows(screen, paint, hosts) : createLines(write, paint);
  return { clear: display.clear, onEvent: (event) => void (dryRun || event.preview || display.onEvent(event)) };
}

function createLines(write: Output['write'], paint: Paint): Display {
  const begun = new Map<string, number>();
  return {
    clear(): void {},
    onEvent(event): void {
      if (event.kind !== 'info') return;
      const { host = WHOLE_CLUSTER, topic, message } = event;
      if (topic === 'step-start') begun.set(host, performance.now());
      const took = topic === 'step-end' && `: done in ${formatTime(performance.now() - (begun.get(host) ?? 0))}`;
      if (took || topic === 'step-start' || topic === 'restarting')
        write(`${event.host ? `${paint('dim', `[${host}]`)} ` : ''}${oneLine(message)}${took || ''}\n`);
    },
  };
}

function createRows(screen: Screen, paint: Paint, hosts: readonly string[]): Display {
  const canvas = createCanvas(screen);
  const rows = new Map<string, Row>(hosts.map((name) => [name, { title: '', detail: '' }]));
  const width = Math.max(WHOLE_CLUSTER.length, ...hosts.map(({ length }) => length));
  let hasBegun = false;

  function lineOf([name, { title, since, detail }]: [string, Row]): string {
    const elapsed = performance.now() - (since ?? 0);
    const text = canvas.fit(
      `${name.padEnd(width)} ${(since ? formatTime(elapsed) : '').padStart(6)}  ${oneLine([title, detail].filter(Boolean).join(': '))}`,
      2,
    );
    if (since) return `${paint('cyan', spinnerAt(elapsed))} ${text}`;
    return title ? `${paint('green', '✔')} ${text}` : paint('dim', `· ${text}`);
  }

  function draw(): void {
    const all = [...rows];
    const busy = all.filter(([, { since }]) => since);
    // Where not all fit, those at work matter most.
    const shown = all.length > canvas.height ? busy.slice(0, canvas.height - 1) : all;
    const rest = shown.length < all.length ? [paint('dim', `· and ${all.length - shown.length} more`)] : [];
    canvas.draw([], [...shown.map(lineOf), ...rest], busy.length > 0 ? draw : undefined);
  }

  /** Returns whether the event changes a row. */
  function absorb(event: TkadmEvent): boolean {
    const name = event.host ?? WHOLE_CLUSTER;
    const row = rows.get(name) ?? { title: '', detail: '' };
    const put = (next: Row): boolean => rows.set(name, next).has(name);
    if (event.kind === 'info' && event.topic === 'step-start')
      return put({ title: event.message, since: performance.now(), detail: '' });
    if (event.kind === 'info' && event.topic === 'step-end') return put({ title: event.message, detail: '' });
    if (event.kind === 'info' && event.topic === 'step-failed')
      return put({ title: '', detail: `${event.message} failed` });
    if (event.kind === 'wait')
      return put({ ...row, detail: `waiting for ${event.what}${event.reason ? ` (${event.reason})` : ''}` });
    if (event.kind === 'wait-end') return put({ ...row, detail: '' });
    if (event.kind === 'phase-start' && row.since) return put({ ...row, detail: event.summary });
    return event.kind === 'warning';
  }

  return {
    clear: canvas.clear,
    onEvent(event): void {
      // Nothing is drawn before the question has been answered.
      hasBegun ||= event.kind === 'info' && event.topic === 'step-start';
      if (hasBegun && absorb(event)) draw();
    },
  };
}
