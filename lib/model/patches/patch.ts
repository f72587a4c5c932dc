import { TkadmError } from '../../base/errors/error.js';

/** The three formats of `kubectl patch`. */
export const PATCH_TYPES = ['strategic', 'merge', 'json'] as const;

/** One document of a file in the patches folder, or one patch of a TkadmConfiguration. */
export interface Patch {
  /** What it applies to, such as `kube-apiserver` or `kubeletconfiguration`. */
  readonly target: string;
  /** Only a TkadmConfiguration has the type `container`, for single flags and the image's name. */
  readonly type: 'strategic' | 'merge' | 'json' | 'container';
  readonly body: unknown;
  /** `file:line:column` of the document. */
  readonly location: string;
}

export function invalidPatch(location: string, reason: string, hint: string): TkadmError {
  return new TkadmError({ code: 'invalid-patch', message: `${location}: ${reason}`, hint });
}
