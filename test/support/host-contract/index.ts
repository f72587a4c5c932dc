// What every kind of host must do alike.

import type { ExecutionContext } from 'ava';
import { DISK_RULES, FILE_RULES } from './files.js';
import { MACHINE_RULES, PROGRAM_RULES } from './machine.js';
import type { Subject } from './subject.js';

export type { Subject } from './subject.js';

/** For a host in memory. */
export const RULES_OF_FILES = Object.entries(FILE_RULES);
/** For a host on a real machine, which may have no programs. */
export const RULES_OF_MACHINES = Object.entries({ ...FILE_RULES, ...DISK_RULES, ...MACHINE_RULES });
export const RULES_OF_PROGRAMS = Object.entries(PROGRAM_RULES);
export const ALL_RULES = [...RULES_OF_MACHINES, ...RULES_OF_PROGRAMS];

export type MakeSubject = (t: ExecutionContext) => Promise<Subject>;
