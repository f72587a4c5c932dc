import { type Problem, TkadmError } from '../../../lib/base/errors/error.js';

export const FIXTURES = 'test/fixtures/configs';
export const HOST = { hostname: 'CP1', criSocket: 'unix:///run/cri.sock', advertiseAddress: '10.0.0.11' };

/** One document, whose body starts on line 3. */
export const document = (kind: string, body = '', version = 'v1beta4') =>
  `apiVersion: kubeadm.k8s.io/${version}\nkind: ${kind}Configuration\n${body}\n`;

/** The problems that an action is refused for. None when it succeeds. */
export function problemsOf(action: () => unknown): readonly Problem[] {
  try {
    action();
    return [];
  } catch (error) {
    if (error instanceof TkadmError && error.code === 'invalid-config') return error.problems;
    throw error;
  }
}

export const placesOf = (problems: readonly Problem[]) => problems.map((each) => `${each.location} ${each.subject}`);
