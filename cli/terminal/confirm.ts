import { once } from 'node:events';
import { createInterface } from 'node:readline';

/** Long enough for `echo y | ssh host tkadm ...`, whose answer may still be on its way. */
const PIPE_PATIENCE = 2000;

/** Asks on stderr. Anything but yes is no, and so is a pipe that stays silent. */
export async function confirm(question: string, signal: AbortSignal | undefined): Promise<boolean> {
  const { stdin, stderr } = process;
  stderr.write(`${question} [y/N]: `);
  const lines = createInterface({ input: stdin, terminal: false, signal });
  const timer = stdin.isTTY ? undefined : setTimeout(() => lines.close(), PIPE_PATIENCE);
  let answer: string | undefined;
  lines.once('line', (line) => {
    answer = line;
    lines.close();
  });
  await once(lines, 'close').catch(() => lines.close());
  clearTimeout(timer);
  // An open pipe would keep the process alive.
  if (!stdin.isTTY) stdin.destroy();
  if (!stdin.isTTY || answer === undefined) stderr.write('\n');
  return /^y(es)?$/i.test(answer?.trim() ?? '');
}
