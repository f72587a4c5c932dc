import type { Phase } from '../../lib/engine/phase.js';
import { clientIdentity } from '../../lib/model/catalogs/certificates.js';
import { checkComponentName } from '../../lib/model/components/component.js';
import { localApiUrl } from '../../lib/model/config/derived.js';
import { kubeconfigPath, OWN_KUBECONFIGS_DIRECTORY } from '../../lib/model/paths.js';
import { ensureKubeconfig } from '../../lib/node/credentials/kubeconfig.js';

/** Whose kubeconfig to write. */
export interface ComponentKubeconfigOptions {
  /** The component's name, which the file is called after. */
  readonly component: string;
  /** The user that RBAC sees. */
  readonly user: string;
  readonly groups?: readonly string[];
}

/** A phase named `kubeconfig`, and the file that it writes. */
export interface ComponentKubeconfig {
  readonly phase: Phase;
  readonly path: string;
}

/** Gives a component of your own a kubeconfig for this node's API server, as the scheduler has. Reset deletes it. */
export function componentKubeconfig({ component, user, groups }: ComponentKubeconfigOptions): ComponentKubeconfig {
  const { name } = checkComponentName({ name: component });
  const purpose = `the kubeconfig of ${name}`;
  const spec = {
    name,
    purpose,
    subjectVaries: true,
    identity: () => clientIdentity(user, groups),
    server: localApiUrl,
  };
  return {
    path: kubeconfigPath(name, OWN_KUBECONFIGS_DIRECTORY),
    phase: {
      name: 'kubeconfig',
      summary: `Write ${purpose}`,
      needs: 'host',
      rerun: 'verify',
      run: (context) =>
        ensureKubeconfig(
          { ...context, options: { ...context.options, kubeconfigDirectory: OWN_KUBECONFIGS_DIRECTORY } },
          spec,
        ),
    },
  };
}
