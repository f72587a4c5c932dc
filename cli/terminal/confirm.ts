import { once } from 'node:events';
import { createInterface } from 'node:readline';

/** Long enough for `echo y | ssh host tkadm ...`, whose answer may still be on its way. */
const PIPE_PATIENCE = 2000;

/** Lines that a pipe sent along with an earlier answer, as `yes | tkadm apply` does. */
const pipedAhead: string[] = [];

/** Asks on stderr. Anything but yes is no, and so is a pipe that stays silent. */
export async function confirm(question: string, signal: AbortSignal | undefined): Promise<boolean> {
  const { stdin, stderr } = process;
  stderr.write(`${question} [y/N]: `);
  const answers = stdin.isTTY ? [] : pipedAhead;
  if (answers.length === 0) await readAnswers(answers, signal);
  const answer = answers.shift();
  if (!stdin.isTTY || answer === undefined) stderr.write('\n');
  return /^y(es)?$/i.test(answer?.trim() ?? '');
}

async function readAnswers(answers: string[], signal: AbortSignal | undefined): Promise<void> {
  const { stdin } = process;
  const lines = createInterface({ input: stdin, terminal: false, signal });
  const timer = stdin.isTTY ? undefined : setTimeout(() => lines.close(), PIPE_PATIENCE);
  lines.on('line', (line) => {
    answers.push(line);
    lines.close();
  });
  await once(lines, 'close').catch(() => lines.close());
  clearTimeout(timer);
  // An open pipe would keep the process alive. A file has no unref, and needs none.
  if (!stdin.isTTY) stdin.unref?.();
}
