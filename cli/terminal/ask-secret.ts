import { once } from 'node:events';
import { createInterface } from 'node:readline';

/** Asks on stderr, and does not echo. Nothing without a terminal, or after Ctrl-C or Ctrl-D. */
export async function askSecret(question: string, signal: AbortSignal | undefined): Promise<string | undefined> {
  const { stdin, stderr } = process;
  if (!stdin.isTTY) return undefined;
  // With no output, readline edits the line in raw mode and shows nothing of it.
  const lines = createInterface({ input: stdin, terminal: true, historySize: 0, signal });
  stderr.write(`${question}: `);
  let answer: string | undefined;
  lines.once('line', (line) => {
    answer = line;
    lines.close();
  });
  await once(lines, 'close');
  stderr.write('\n');
  return answer;
}
