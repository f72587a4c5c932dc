// What certificate files and kubeconfigs have in common when they are already there.

import { TkadmError } from '../../base/errors/error.js';
import type { PhaseContext } from '../../engine/phase.js';
import type { Bundle } from '../../model/pki/bundle.js';
import type { Signer } from '../../model/pki/issue.js';
import { chainOf, datingProblem } from '../../model/pki/verify.js';
import type { Authority } from '../../ports/files/pki.js';

/** Stops the run, except on a node that is already set up, where it is a warning. */
export function objectTo({ history, report }: PhaseContext, error: TkadmError): void {
  if (history !== 'finished') throw error;
  report.warn(error.message, { hint: error.hint });
}

/** What signs a corrected certificate. Only a restore, or a run after an unfinished one, corrects any. */
export function correctingSigner({ takesOver }: PhaseContext, authority: Authority): Signer | undefined {
  return takesOver ? authority.signer : undefined;
}

/** Refuses a certificate of another CA, and says what is wrong with the dates of its chain, if anything. */
export function checkChain(path: string, bundle: Bundle, authority: Authority, now: Date): string | undefined {
  const chain = chainOf(bundle, authority.bundle);
  if (!chain) throw foreignFile(`The certificate in ${path} was not signed by ${authority.path}`);
  const problems = chain.map((certificate) => datingProblem(certificate, now));
  const place = problems.findIndex(Boolean);
  return place < 0
    ? undefined
    : `${place === 0 ? 'The certificate' : 'An intermediate CA'} in ${path} ${problems[place]}`;
}

export function foreignFile(message: string): TkadmError {
  return new TkadmError({
    code: 'wrong-ca',
    message,
    hint: 'If it is left from another cluster, move it away to have it made again. Otherwise put the right CA in place.',
  });
}

/** The next step for a certificate that is out of date. */
export function renewalHint(name: string, { signer }: Authority): string {
  return `Check this host's clock. If it is right, ${signer ? `run \`tkadm certs renew ${name}\`` : 'get a new certificate from the CA'}.`;
}
