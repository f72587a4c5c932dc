import type { ExecutionContext } from 'ava';
import type { Host } from 'tkadm';

/** A host under test, with what the tests need from behind its back. */
export interface Subject {
  host: Host;
  /** An empty folder, as the host names it. */
  folder: string;
  /** The machine that the host's files, kernel and network are on. A host in memory has none. */
  machine?: Machine;
}

export interface Machine {
  host: Host;
  /** The subject's folder, as this machine names it. */
  folder: string;
  node: string;
}

export type Rules<Given = Subject> = Record<string, (t: ExecutionContext, subject: Given) => Promise<void>>;
export type MachineRules = Rules<Required<Subject>>;

export const bytes = (text: string) => Buffer.from(text);

export async function textOf(host: Host, path: string) {
  const content = await host.readFile(path);
  return content && Buffer.from(content).toString();
}

export async function namesIn(host: Host, folder: string) {
  return (await host.list(folder))?.sort();
}

export async function* pieces(between: () => Promise<unknown> = async () => {}) {
  yield bytes('one ');
  await between();
  yield bytes('two');
}

/** Runs a script in the subject's folder, and returns what it printed. */
export async function inFolder({ host, folder }: Machine, script: string) {
  const { code, stdout, stderr } = await host.exec({ command: 'sh', args: ['-ec', `cd "$0"; ${script}`, folder] });
  if (code !== 0) throw new Error(stderr);
  return stdout;
}
