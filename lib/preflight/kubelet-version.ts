import { kubeletSkewProblem } from '../versions/skew.js';
import { type Check, error, type Finding } from './check.js';

export function kubeletVersion(installed: string | undefined, controlPlane: string): Check {
  return {
    name: 'KubeletVersion',
    async run(): Promise<Finding[]> {
      if (installed === undefined) {
        return [error('No kubelet on the PATH tells its version', `Install the kubelet of ${controlPlane}.`)];
      }
      const problem = kubeletSkewProblem({ kubelet: installed, controlPlane });
      return problem ? [error(problem.message.replace(/^the/, 'The'), problem.hint)] : [];
    },
  };
}
