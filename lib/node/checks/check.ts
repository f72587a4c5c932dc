import type { Reporter } from '../../base/effects/events.js';
import { codeOf, messageOf, type Problem, TkadmError } from '../../base/errors/error.js';

/** Something that a check found. An error stops the run unless it is ignored. */
export interface Finding {
  readonly level: 'error' | 'warning';
  readonly message: string;
  readonly hint: string | undefined;
}

export interface Check {
  /** kubeadm's name for it, which `--ignore-preflight-errors` takes in any letter case. */
  readonly name: string;
  /** @param isWorthWaiting false if this check is ignored, and once another has failed the run */
  run(isWorthWaiting: () => boolean): Promise<readonly Finding[]>;
}

export function error(message: string, hint: string | undefined): Finding {
  return { level: 'error', message, hint };
}

export function warning(message: string, hint: string | undefined): Finding {
  return { level: 'warning', message, hint };
}

/** What was thrown, as a finding. What this user may not look at is unknown, and so only a warning. */
export function findingOf(thrown: unknown): Finding {
  if (codeOf(thrown) === 'unreadable-file' || codeOf(thrown) === 'EACCES') {
    return warning(`Not checked. ${messageOf(thrown)}`, 'Run as root to check it.');
  }
  return error(messageOf(thrown), thrown instanceof TkadmError ? thrown.hint : undefined);
}

/** Runs checks at once and reports in their order. All errors that are not ignored come as one `preflight-failed`. */
export async function runChecks(
  checks: readonly Check[],
  report: Reporter,
  ignored: readonly string[],
  signal?: AbortSignal,
): Promise<void> {
  const ignoredNames = new Set(ignored.map((name) => name.toLowerCase()));
  const isIgnored = (name: string): boolean => ignoredNames.has('all') || ignoredNames.has(name.toLowerCase());
  let hasFailed = false;
  const results = await Promise.all(
    checks.map(async ({ name, run }) => {
      const findings = await run(() => !hasFailed && !isIgnored(name)).catch((thrown) => [findingOf(thrown)]);
      hasFailed ||= !isIgnored(name) && findings.some(({ level }) => level === 'error');
      return { name, findings };
    }),
  );
  // Checks that were cut short have found nothing.
  signal?.throwIfAborted();
  const problems: Problem[] = [];
  for (const { name: subject, findings } of results) {
    for (const { level, message, hint } of findings) {
      if (level === 'error' && !isIgnored(subject)) problems.push({ subject, message, hint });
      else report.warn(message, { subject, hint });
    }
  }
  if (problems.length === 0) return;
  const names = [...new Set(problems.flatMap(({ subject }) => subject ?? []))];
  throw new TkadmError({
    code: 'preflight-failed',
    message: names.length === 1 ? 'A preflight check failed' : `${names.length} preflight checks failed`,
    hint: `Mend that and run the same command again, or go on at your own risk with ${ignoring(names)}`,
    problems,
  });
}

/** How a hint names the option that ignores these checks. */
export function ignoring(names: readonly string[]): string {
  return `the config field \`ignorePreflightErrors: ['${names.join("', '")}']\``;
}
