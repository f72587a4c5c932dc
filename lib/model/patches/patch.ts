import { TkadmError } from '../../base/errors/error.js';

/** The three formats of `kubectl patch`. */
export const PATCH_TYPES: readonly Patch['type'][] = ['strategic', 'merge', 'json'];

/** One document of a file in the patches folder. */
export interface Patch {
  /** What it applies to, such as `kube-apiserver` or `kubeletconfiguration`. */
  readonly target: string;
  readonly type: 'strategic' | 'merge' | 'json';
  readonly body: unknown;
  /** `file:line:column` of the document. */
  readonly location: string;
}

export function invalidPatch(location: string, reason: string, hint: string): TkadmError {
  return new TkadmError({ code: 'invalid-patch', message: `${location}: ${reason}`, hint });
}
