import { stopwatch } from '../../base/time/clock.js';
import type { Step } from '../../model/steps.js';
import type { Health } from '../../ports/executor/health.js';
import { kubeletProbe } from '../diagnosis/health.js';
import { watchKubelet } from '../diagnosis/kubelet.js';
import { HINT } from '../diagnosis/wait.js';
import { startKubeletService } from './kubelet-service.js';
import { type RolloutContext, writeChanges } from './step.js';

/** A kubelet answers its health check before it has tried all its settings. */
const STEADY = 2_000;

/** Writes a step's files, restarts the kubelet, and waits until it has stayed healthy for a moment. */
export async function restartKubelet(context: RolloutContext, step: Step): Promise<void> {
  const { config, host, clock } = context;
  await writeChanges(host, step.files);
  // The drop-in is not one of the step's files, so a rollback keeps it. A kubelet without its config would end every pod.
  await startKubeletService(host);
  const [ask, look] = [await kubeletProbe(host), watchKubelet(context)];
  let healthyFor: (() => number) | undefined;
  await host.waitFor({
    what: 'the new kubelet',
    timeout: config.node.timeouts.kubeletHealthCheck,
    hint: HINT,
    async check(signal): Promise<Health> {
      const health = (await look()) ?? (await ask(signal));
      healthyFor = health === true ? (healthyFor ?? stopwatch(clock)) : undefined;
      return healthyFor ? healthyFor() > STEADY || 'it has only just started' : health;
    },
  });
}
