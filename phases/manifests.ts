import { TkadmError } from '../lib/base/errors/error.js';
import { definePhase, type Phase } from '../lib/engine/phase.js';
import { applyManifests } from '../lib/operations/manifests/apply.js';
import { readManifests } from '../lib/operations/manifests/read.js';
import { namesOfSet } from '../lib/operations/manifests/record.js';

/** What {@link manifests} takes. */
export interface ManifestsOptions<Name extends string = string> {
  /** Names the phase, and its objects in the cluster. Lower-case letters, digits and dashes. */
  readonly name: Name;
  /**
   * YAML or JSON files, and folders of them. They are on the machine that runs this program, whatever the run's `host`
   * and `root`. A relative path starts at the current directory.
   */
  readonly files: string | URL | readonly (string | URL)[];
  /** Deletes the objects that this `name` applied earlier and that the files no longer have. Off by default. */
  readonly prune?: boolean;
}

/**
 * Makes a phase that applies Kubernetes manifests with server-side apply. The objects may come in any order.
 *
 * @example
 * await run([manifests({ name: 'cni', files: ['calico.yaml'] })], { kubeconfig });
 */
export function manifests<const Name extends string>({
  name,
  files,
  prune,
}: ManifestsOptions<Name>): Phase<object, NoInfer<Name>> {
  namesOfSet(name);
  const paths = [files].flat();
  if (paths.length === 0 || !paths.every((path) => path instanceof URL || (typeof path === 'string' && path !== ''))) {
    throw new TkadmError({
      code: 'invalid-usage',
      message: `The manifests ${name} need one or more paths in \`files\`, and none may be empty`,
      hint: "Give files or folders, such as `files: ['cni.yaml']`.",
    });
  }
  return definePhase({
    name,
    summary: `Apply the manifests of ${name}`,
    needs: 'api',
    usesCluster: () => true,
    async run(context): Promise<void> {
      await applyManifests(context, { name, prune, manifests: await readManifests(paths, context.report) });
    },
  });
}
