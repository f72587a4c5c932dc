import { describeProblem, messageOf } from '../../lib/base/errors/error.js';
import type { Problem, TkadmError } from '../../lib/index.js';
import { indent, type Paint, printable } from './text.js';

export function formatWarning(problem: Problem, paint: Paint): string {
  const hint = problem.hint ? `\n${indent(printable(problem.hint), '  ')}` : '';
  return `${paint('yellow', 'warning:')} ${printable(describeProblem(problem))}${hint}`;
}

/** What failed, why, the lines that show it, and the next step. */
export function formatError(error: TkadmError, paint: Paint): string {
  const { message, host, phase, problems, evidence, hint } = error;
  const where = [host, phase].filter(Boolean).join(' ');
  const cause = error.cause === undefined ? '' : messageOf(error.cause);
  const isNews = (text: string): boolean => !message.includes(text);
  const lines = [
    `${paint('red', 'error:')} ${where && `[${printable(where)}] `}${printable(headline(error))}`,
    isNews(cause) && indent(`cause: ${printable(cause)}`, '  '),
    ...problems.flatMap((problem) => [
      `  - ${indent(printable(describeProblem(problem)), '    ').trimStart()}`,
      problem.hint && indent(printable(problem.hint), '    '),
    ]),
    ...evidence.map((line) => paint('dim', indent(printable(line), '  | '))),
    hint && `${paint('cyan', 'hint:')} ${printable(hint)}`,
  ];
  return lines.filter(Boolean).join('\n');
}

/** A message may list its problems for programs that only log it. Here they are shown once, with their hints. */
function headline({ message, problems }: TkadmError): string {
  const starts = problems.map((problem) => message.indexOf(describeProblem(problem))).filter((at) => at > 0);
  return starts.length === 0 ? message : message.slice(0, Math.min(...starts)).replace(/[\s-]+$/, '');
}
