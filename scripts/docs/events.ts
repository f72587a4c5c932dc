import type { TkadmEvent } from 'tkadm';
import { page, table } from './markdown.js';

type FieldsOf<Kind> = Exclude<
  keyof Extract<TkadmEvent, { kind: Kind }>,
  'kind' | 'phase' | 'host' | 'preview' | 'time'
>;

/** Its type fails the type check when an event gains or loses a kind or a field. */
const EVENTS: { [Kind in TkadmEvent['kind']]: { when: string; fields: Record<FieldsOf<Kind>, string> } } = {
  'workflow-start': {
    when: 'Once, before the config is prepared.',
    fields: {
      workflow: 'Its name',
      phases: 'The paths of the phases that are to run',
      dryRun: 'Whether this is a dry run',
    },
  },
  'phase-start': { when: 'A phase starts, before its children do.', fields: { summary: 'What it does, in a line' } },
  'phase-end': {
    when: 'A phase and its children have ended.',
    fields: { status: '`done` or `failed`', milliseconds: 'How long they took' },
  },
  'phase-skip': { when: 'A phase and its children are left out.', fields: { reason: 'Why' } },
  change: {
    when: 'A port has changed something or, in a dry run, would.',
    fields: {
      port: '`host`, `cluster`, `executor` or `etcd`',
      action: '`create`, `update`, `delete`, or `run` for what is not a write',
      target: 'A file, an API object, or what is run',
      diff: 'A unified diff with secrets hidden. Only in a dry run',
    },
  },
  wait: {
    when: 'Something was not ready at the first try, and again whenever the reason changes.',
    fields: { what: 'What is waited for', reason: 'Why it is not ready' },
  },
  'wait-end': {
    when: 'A wait that was reported has succeeded.',
    fields: { what: 'As in its `wait`', milliseconds: 'How long it took' },
  },
  info: {
    when: 'There is something to know.',
    fields: {
      message: 'The text',
      topic:
        'If set, what it is about: `would-wait`, `restarting`, `left-alone`, `kept`, `step-start`, `step-end` or `step-failed`. The list is open.',
      subject: 'With `restarting`, the program. With a step, the action of `tkadm/cluster`.',
    },
  },
  warning: {
    when: 'Something is amiss, and the run goes on. Each is given once in a run.',
    fields: {
      message: 'The text',
      subject: 'A check or a field, if it is about one',
      hint: 'The next step, if there is one',
    },
  },
};

export function eventsPage(): string {
  return page(
    'Events',
    '`onEvent` gets each as it happens. Every event has a `kind` and a `time` (RFC 3339) and, within a phase, its path as `phase`. On another machine than this one, `host` has its name. Those of the dry run that is made for `confirm` have `preview: true`. None holds a key or a token. The list of kinds is open: ignore the ones you do not know.',
    ...Object.entries(EVENTS).flatMap(([kind, { when, fields }]) => [
      `## \`${kind}\``,
      when,
      table(
        ['Field', 'Holds'],
        Object.entries<string>(fields).map(([name, text]) => [`\`${name}\``, text]),
      ),
    ]),
  );
}
