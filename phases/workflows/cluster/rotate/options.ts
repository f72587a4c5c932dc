import type { RotationSubject } from '../../../../lib/model/rotation/rotation.js';
import type { Leftover } from '../../../../lib/operations/rotation/procedure.js';
import type { ClusterChangeOptions, ClusterResult } from '../result.js';

/** What {@link rotateCredentials} returns. A host's actions are the stages that have changed it. */
export interface RotateResult extends ClusterResult {
  readonly subject: RotationSubject;
  /**
   * Where the run ends. At `ready` the new keys are in use and the old still work. `none` says that there was no
   * rotation to finish or abort.
   */
  readonly outcome: 'ready' | 'finished' | 'aborted' | 'none';
  /** What goes by the old keys, and is for you to renew. */
  readonly toRenew: readonly Leftover[];
}

/** What {@link rotateCredentials} takes. */
export interface RotateOptions extends ClusterChangeOptions<RotateResult> {
  readonly subject: RotationSubject;
  /** Drops the old keys of a rotation that is ready. After that there is no way back. */
  readonly finish?: boolean;
  /** Goes back to the old keys, from any stage before the finish. */
  readonly abort?: boolean;
}
