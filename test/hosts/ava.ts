import test, { type ExecutionContext } from 'ava';
import { recentLogs, recentMachineLogs } from './diagnostics.js';
import { Lab } from './lab.js';
import { whyNoHosts, whyNoMachines, whyNoPrograms } from './support.js';

/** Counted from when the lab is open. A test may set its own with `t.timeout`. */
const TEST_TIMEOUT = 10 * 60_000;

/** The lab of the last `sharedLab` test. It must close before another can open, or the file would wait for itself. */
let lingering: Lab | undefined;

async function closeLingering(): Promise<void> {
  const lab = lingering;
  lingering = undefined;
  await lab?.close();
}

/** Opens a lab, however long another run holds the lock: renewing a test's timeout also holds off ava's own. */
async function openLab(t: ExecutionContext): Promise<Lab> {
  const renew = (): void => t.timeout(TEST_TIMEOUT);
  const heartbeat = setInterval(renew, 30_000);
  renew();
  try {
    await closeLingering();
    return await Lab.open();
  } finally {
    clearInterval(heartbeat);
    renew();
  }
}

function logIfFailed(t: ExecutionContext, lab: Lab): void {
  t.teardown(async () => {
    if (t.passed) return;
    for (const logs of await Promise.all([...lab.hosts.map(recentLogs), ...lab.machines.map(recentMachineLogs)]))
      t.log(logs);
  });
}

function declare(title: string, obstacle: string | undefined, body: (t: ExecutionContext) => Promise<void>): void {
  if (!obstacle) test.serial(title, body);
  else if (process.env.CI) test.serial(title, (t) => t.fail(`CI may not skip this test, but ${obstacle}`));
  else test.serial.skip(`${title} (${obstacle})`, body);
}

/** A serial test that runs real programs (see `programPath`) but needs no host. Skipped off Linux. */
export function programTest(title: string, body: (t: ExecutionContext) => Promise<void>): void {
  declare(title, whyNoPrograms(), body);
}

/** A serial test with an empty lab of its own. Without root or Linux it is skipped, or fails when CI is set. */
export function hostTest(title: string, body: (t: ExecutionContext, lab: Lab) => Promise<void>): void {
  declare(title, whyNoHosts(), async (t) => body(t, await ownLab(t)));
}

/** A `hostTest` that may boot virtual machines, and has twice the time. For the soak tests only. */
export function machineTest(title: string, body: (t: ExecutionContext, lab: Lab) => Promise<void>): void {
  declare(title, whyNoMachines(), async (t) => {
    const lab = await ownLab(t);
    t.timeout(2 * TEST_TIMEOUT);
    await body(t, lab);
  });
}

async function ownLab(t: ExecutionContext): Promise<Lab> {
  const lab = await openLab(t);
  // Teardowns run last to first.
  t.teardown(() => lab.close());
  logIfFailed(t, lab);
  return lab;
}

/** Declares a test on a shared lab. */
export type SharedLabTest<Fixture> = (
  title: string,
  body: (t: ExecutionContext, fixture: Fixture, lab: Lab) => Promise<void>,
) => void;

/**
 * Returns a kind of `hostTest` whose tests share one lab, and what `setUp` made in it. The lab opens for the first
 * of them, and closes when the file ends or a test needs another lab: so declare them next to each other.
 */
export function sharedLab<Fixture>(setUp: (lab: Lab) => Promise<Fixture>): SharedLabTest<Fixture> {
  let shared: { lab: Lab; fixture: Promise<Fixture> } | undefined;
  test.serial.after.always('remove the shared hosts', closeLingering);
  return (title, body) =>
    declare(title, whyNoHosts(), async (t) => {
      t.timeout(TEST_TIMEOUT);
      if (!shared || shared.lab !== lingering) {
        lingering = await openLab(t);
        shared = { lab: lingering, fixture: setUp(lingering) };
      }
      logIfFailed(t, shared.lab);
      await body(t, await shared.fixture, shared.lab);
    });
}
