import { TkadmError } from '../../../../lib/base/errors/error.js';
import { someOf } from '../../../../lib/base/errors/names.js';
import { SUBJECTS } from '../../../../lib/model/rotation/rotation.js';
import { ROTATION_RECORD } from '../../../../lib/node/stored/rotation-record.js';
import { type Fleet, withFleet } from '../fleet.js';
import { askAbout, createPass, type Pass } from '../pass.js';
import { unlessFailed } from '../result.js';
import { type Cast, type Course, castOf, chartCourse, nodesOutOfReach } from './course.js';
import type { RotateOptions, RotateResult } from './options.js';
import { takeStages } from './stages.js';

/**
 * Replaces a cluster's CAs, its service account key or its encryption key. The first run ends with the new keys in use
 * and the old still trusted. A run with `finish` then drops the old, and one with `abort` goes back to them. A run that
 * was stopped is finished by the next, from any machine.
 * @throws `hosts-failed` at the end, if a worker had to be left out
 */
export async function rotateCredentials(options: RotateOptions): Promise<RotateResult> {
  const { subject, finish, abort, dryRun = false } = options;
  const mistake = SUBJECTS.includes(subject)
    ? finish && abort && 'Give the option `finish` or the option `abort`, and not both'
    : `What is rotated must be one of ${SUBJECTS.join(', ')}`;
  if (mistake) throw new TkadmError({ code: 'invalid-usage', message: mistake });

  return withFleet(options, async (fleet) => {
    const cast = await castOf(fleet, subject);
    const course = await chartCourse(fleet, cast, options);
    if (!course) return nothingToEnd(fleet, cast, options);
    if (finish && course.rotation.stage === 'ready') await requireAllMoved(fleet, course);
    else if (course.unlisted.length > 0)
      fleet.local.report.warn(
        `The file does not list these nodes, which keep the old keys: ${someOf(course.unlisted)}`,
        {
          hint: 'List them and run this again, or remove them. Until then the rotation cannot be finished.',
        },
      );

    if (dryRun || options.confirm) {
      const preview = await resultOf(passOver(fleet, course, { dryRun: true, isPreview: !dryRun }), course);
      if (dryRun) return unlessFailed(preview);
      if (
        course.stages.length > 1 ||
        course.stages[0] !== 'ready' ||
        preview.hosts.some(({ actions }) => actions.length > 0)
      )
        await askAbout(options, questionFor(course), preview);
    }
    return unlessFailed(await resultOf(passOver(fleet, course, { dryRun: false }), course));
  });
}

function passOver(
  fleet: Fleet,
  { absent, rotation }: Course,
  kind: { readonly dryRun: boolean; readonly isPreview?: boolean },
): Pass {
  const pass = createPass(fleet, kind);
  for (const { listed, error } of absent)
    if (!(rotation.isAborting && rotation.untouched.includes(listed.name))) pass.ledger.fail(error);
  return pass;
}

async function resultOf(pass: Pass, course: Course): Promise<RotateResult> {
  const { subject, isAborting } = course.rotation;
  const toRenew = await takeStages(pass, course);
  const outcome = isAborting ? 'aborted' : course.stages.includes('drop') ? 'finished' : 'ready';
  return { ...pass.ledger.result(pass.dryRun), subject, outcome, toRenew };
}

function questionFor({ procedure: { noun }, rotation, stages }: Course): string {
  if (rotation.isAborting) return `Go back to ${noun} from before this rotation?`;
  if (stages.includes('drop'))
    return 'Whatever still goes by the old keys stops working, and there is no way back. Finish?';
  return rotation.sequence === 0 ? `Replace ${noun}?` : `Go on replacing ${noun}?`;
}

/** It goes by the nodes' files, and not by what an earlier run has noted. */
async function requireAllMoved(fleet: Fleet, course: Course): Promise<void> {
  const quiet = { ...fleet, on: (member: Parameters<Fleet['on']>[0]) => ({ ...fleet.on(member), onEvent: undefined }) };
  const pass = createPass(quiet, { dryRun: true });
  await takeStages(pass, { ...course, stages: ['ready'], cluster: undefined });
  const behind = pass.ledger.result(true).hosts.filter(({ actions, error }) => actions.length > 0 || error);
  const problems = [
    ...nodesOutOfReach(course),
    ...behind.map(({ name, error }) => ({ subject: name, message: error?.message ?? 'still goes by the old keys' })),
  ];
  if (problems.length === 0) return;
  throw new TkadmError({
    code: 'rotation-under-way',
    message: 'Nothing was changed: these nodes are not known to have moved to the new keys',
    problems,
    hint: `Once they answer, run \`tkadm cluster rotate ${course.rotation.subject} --config FILE\`, which catches them up. Then finish.`,
  });
}

/** A restore may have brought back the cluster's note of a rotation that is over. */
async function nothingToEnd(
  fleet: Fleet,
  { lead, cluster, absent }: Cast,
  { subject, dryRun = false }: RotateOptions,
): Promise<RotateResult> {
  const pass = createPass(fleet, { dryRun });
  // One that does not answer may be the only one that still has the record.
  for (const { listed, error } of absent) if (listed.role === 'control-plane') pass.ledger.fail(error);
  if (cluster) await pass.onCluster(lead, { action: 'drop' }, (context) => context.cluster.remove(ROTATION_RECORD));
  return unlessFailed({ ...pass.ledger.result(dryRun), subject, outcome: 'none', toRenew: [] });
}
