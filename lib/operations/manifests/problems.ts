import { describeProblem, type ErrorCode, type Problem, TkadmError } from '../../base/errors/error.js';
import { firstProblems } from '../../model/config/report.js';

/** Fails if there are problems. The message lists them, for programs that only log it. */
export function refuseProblems(code: ErrorCode, all: readonly Problem[]): void {
  if (all.length === 0) return;
  const problems = firstProblems(all);
  const message = `Cannot apply the manifests: ${problems.map(describeProblem).join('; ')}`;
  throw new TkadmError({ code, message, hint: problems[0]?.hint, problems });
}

/** Does work on one manifest, and names the manifest's place in a failure. */
export function atLocation<T>(location: string, work: Promise<T>): Promise<T> {
  return work.catch((error: unknown) => {
    if (!(error instanceof TkadmError && ABOUT_THE_OBJECT.includes(error.code))) throw error;
    throw new TkadmError({ ...error.toJSON(), message: `${location}: ${error.message}`, cause: error });
  });
}

const ABOUT_THE_OBJECT: readonly ErrorCode[] = [
  'api-refused',
  'api-unavailable',
  'crd-not-established',
  'forbidden',
  'not-found',
  'timeout',
  'unknown-kind',
];
