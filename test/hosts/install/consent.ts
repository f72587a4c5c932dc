import { closeSync, openSync, readSync, writeSync } from 'node:fs';

/** Something that is missing, and how to get it. */
export interface Installation {
  description: string;
  install(): Promise<unknown>;
}

/** Says what will be installed, asks first if there is a terminal, and installs it. */
export async function installWithConsent(missing: readonly Installation[]): Promise<void> {
  if (missing.length === 0) return;
  const plan = `Installing for the tests:\n${missing.map(({ description }) => `  - ${description}\n`).join('')}`;
  const terminal = openTerminal();
  if (terminal === undefined) process.stderr.write(plan);
  else if (!confirm(terminal, plan)) throw new Error('Nothing was installed, so nothing that needs it can run.');
  for (const { install } of missing) await install();
}

/** Not stdin: ava gives its workers none, even on a terminal. */
function openTerminal(): number | undefined {
  if (process.env.CI) return undefined;
  try {
    return openSync('/dev/tty', 'r+');
  } catch {
    return undefined;
  }
}

function confirm(terminal: number, plan: string): boolean {
  try {
    writeSync(terminal, `${plan}Go ahead? [y/N] `);
    const answer = Buffer.alloc(256);
    return /^y(es)?$/i.test(answer.toString('utf8', 0, readSync(terminal, answer)).trim());
  } finally {
    closeSync(terminal);
  }
}
