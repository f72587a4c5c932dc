import { getSystemErrorMap } from 'node:util';

/** An error such as `ENOENT`, worded as Node.js words it on this machine. */
export function systemError(code: string, otherwise = 'unknown error'): Error {
  const wording = [...getSystemErrorMap().values()].find(([name]) => name === code)?.[1];
  return Object.assign(new Error(`${code}: ${wording ?? otherwise}`), { code });
}
