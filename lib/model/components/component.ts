import type { V1ContainerPort, V1EnvVar, V1Probe, V1ResourceRequirements } from '@kubernetes/client-node';
import { TkadmError } from '../../base/errors/error.js';
import type { Arg, HostPathMount } from '../config/resolved.js';
import { flagWords } from '../objects/containers.js';

/** Where a component says whether it is well, as seen from its own node. */
export interface HealthEndpoint {
  readonly url: string;
  /** Whether to ask with API credentials, since anonymous requests may be turned off. */
  readonly needsCredentials?: boolean;
}

/** A program of the control plane, described once for every executor. */
export interface Component {
  /** Also the name of its pod, its manifest and its patch target. */
  readonly name: string;
  readonly image: string;
  /** Found on the PATH of the image or of the host. */
  readonly program: string;
  readonly args: readonly Arg[];
  readonly env?: readonly V1EnvVar[];
  readonly mounts?: readonly HostPathMount[];
  readonly ports?: readonly V1ContainerPort[];
  readonly probes?: { readonly startup?: V1Probe; readonly liveness?: V1Probe; readonly readiness?: V1Probe };
  readonly resources?: V1ResourceRequirements;
  readonly annotations?: Readonly<Record<string, string>>;
  /** Without it, a component counts as healthy while it runs. A pod without `probes` is probed here. */
  readonly health?: HealthEndpoint;
  /** The config field that holds its `extraArgs`, `extraEnvs` and `extraVolumes`, such as `etcd.local`. */
  readonly configField?: string;
}

/** The program and its flags. No shell reads them. */
export function commandLine({ program, args }: Pick<Component, 'program' | 'args'>): string[] {
  return [program, ...flagWords(args)];
}

/** Returns the component, if its name can be a pod's and a file's. */
export function checkComponentName<Named extends Pick<Component, 'name'>>(component: Named): Named {
  if (/^[a-z0-9]([a-z0-9-]*[a-z0-9])?$/.test(component.name ?? '')) return component;
  const message = `${JSON.stringify(component.name)} cannot be the name of a component`;
  throw new TkadmError({ code: 'invalid-component', message, hint: 'Use lower-case letters, digits and dashes.' });
}
