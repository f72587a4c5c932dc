// Where a rotation stands. It replaces old keys by new ones in stages, and goes back by the same stages with the two swapped.

/** What can be rotated. */
export type RotationSubject = 'ca' | 'service-account-key' | 'encryption-key';

export type Side = 'old' | 'new';

/** The texts of one side's keys and certificates, by file name. */
export type Material = Readonly<Record<string, string>>;

/** The part of a rotation that holds no secret. */
export interface RotationState {
  readonly subject: RotationSubject;
  /** The one that is under way. At `ready`, all that is left is to finish. */
  readonly stage: string;
  /** It is going back to the old keys. */
  readonly isAborting: boolean;
  /** In RFC 3339. */
  readonly begunAt: string;
}

export interface Rotation extends RotationState {
  /** It grows with each stage, so the highest on any control plane is the latest. */
  readonly sequence: number;
  /** When each stage last began. */
  readonly times: Readonly<Record<string, string>>;
  /** The nodes that no run has reached. They have nothing of the new keys. */
  readonly untouched: readonly string[];
  /** How long the certificates that it issues last, as a Go duration. */
  readonly validityPeriod: string;
  readonly material: Readonly<Record<Side, Material>>;
}

export const SUBJECTS = ['ca', 'service-account-key', 'encryption-key'] as const;

/** Each subject's stages in order, with what each is called in progress output. */
const STAGES: Readonly<Record<RotationSubject, Readonly<Record<string, string>>>> = {
  ca: {
    trust: 'Trusting both CAs',
    sign: 'Changing the CA that signs',
    clients: 'Replacing client certificates',
    servers: 'Replacing server certificates',
  },
  'service-account-key': {
    trust: 'Trusting both keys',
    sign: 'Changing the key that signs',
    tokens: 'Refreshing tokens',
  },
  'encryption-key': {
    trust: 'Adding the new key',
    encrypt: 'Changing the key that encrypts',
    rewrite: 'Writing each object again',
  },
};
const LAST_STAGES = { ready: 'Checking that it has moved', drop: 'Dropping the keys that are no longer used' };

export function stagesOf(subject: RotationSubject): string[] {
  return Object.keys({ ...STAGES[subject], ...LAST_STAGES });
}

export function titleOf({ subject, stage }: RotationState): string {
  return STAGES[subject][stage] ?? LAST_STAGES[stage as keyof typeof LAST_STAGES];
}

/** Whether a stage is under way or over. */
export function hasReached(rotation: RotationState, stage: string): boolean {
  const stages = stagesOf(rotation.subject);
  return stages.indexOf(rotation.stage) >= stages.indexOf(stage);
}

/** The keys that the rotation is heading for, and those that it is leaving. */
export function sidesOf({ material, isAborting }: Rotation): { wanted: Material; retired: Material } {
  return isAborting ? { wanted: material.old, retired: material.new } : { wanted: material.new, retired: material.old };
}

/** The command that takes a rotation further. */
export function nextCommand({ subject, stage, isAborting }: RotationState): string {
  if (isAborting) return `tkadm cluster rotate ${subject} --config FILE --abort`;
  return `tkadm cluster rotate ${subject} --config FILE${stage in LAST_STAGES ? ' --finish' : ''}`;
}
