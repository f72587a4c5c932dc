import { kubeletSkewProblem } from '../../base/versions/skew.js';
import { type Check, error, type Finding } from './check.js';

export function kubeletVersion(installed: string | undefined, controlPlane: string): Check {
  return {
    name: 'KubeletVersion',
    async run(): Promise<Finding[]> {
      if (installed === undefined) {
        return [
          error(
            'Neither the kubelet service nor the PATH has a kubelet that tells its version',
            `Run \`tkadm prepare --kubernetes-version ${controlPlane}\`, or install that version's kubelet yourself.`,
          ),
        ];
      }
      const problem = kubeletSkewProblem({ kubelet: installed, controlPlane });
      return problem ? [error(problem.message.replace(/^the/, 'The'), problem.hint)] : [];
    },
  };
}
