import type { Reporter } from '../../base/effects/events.js';
import { redact } from '../../base/effects/redact.js';
import { dumpYaml } from '../../base/yaml/dump.js';

/** Beyond what is hidden in messages: HTTP headers, and a secret that is the word after its flag. */
const SUSPECT = /staticPodURLHeader|httpHeaders|passw|(secret|token|api-?key)["']?(\s|=|$)/im;

/** Warns if a part of a file that is about to be printed looks like a secret. It names no value. */
export function announceSecrets(report: Reporter, where: string, part: unknown): void {
  const text = part === undefined ? '' : dumpYaml(part);
  if (redact(text) === text && !SUSPECT.test(text)) return;
  report.warn(`The file may hold a secret, in ${where}`, {
    hint: 'Read that part before you share the file, or put it under version control.',
  });
}
