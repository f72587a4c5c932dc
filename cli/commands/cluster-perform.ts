// What the commands that change a cluster have in common.

import type { Preview, TkadmEvent } from '../../lib/index.js';
import type { ClusterChangeOptions, ClusterResult } from '../../phases/workflows/cluster/index.js';
import type { Invocation } from '../frame/command.js';
import { toggle } from '../frame/flags.js';
import { shared } from '../frame/shared-flags.js';
import { createHostsDisplay } from '../terminal/hosts.js';
import { paintFor } from '../terminal/text.js';
import { formatHosts, formatPreview } from './cluster-preview.js';
import { clusterFlags, clusterOptions } from './cluster-read.js';
import { foldWarnings } from './cluster-warnings.js';

export const changing = { ...clusterFlags, ...shared('dry-run'), yes: toggle('Do not ask first', { short: 'y' }) };

type Describe<Result> = (result: Result) => string | undefined;

interface Texts<Result> {
  /** Above the preview, and below it. */
  readonly heading?: Describe<Result>;
  readonly footing?: Describe<Result>;
  /** After a run that had nothing to change, and after any other. */
  readonly idle?: Describe<Result>;
  readonly closing: Describe<Result>;
}

/** Runs a function that changes a cluster: with its preview, its question, its progress and its closing lines. */
export async function perform<Result extends ClusterResult>(
  invocation: Invocation<typeof changing>,
  work: (options: ClusterChangeOptions<Result>) => Promise<Result>,
  { heading, footing, idle, closing }: Texts<Result>,
): Promise<void> {
  const { flags, terminal, session } = invocation;
  const options = await clusterOptions(invocation);
  const { dryRun = false } = session;
  const names = options.config.inventory?.hosts?.map(({ name }) => name.toLowerCase()) ?? [];
  terminal.useDisplay((output) => createHostsDisplay(output, names, dryRun));
  const preview = (result: Result): string =>
    [
      heading?.(result),
      formatPreview(result, paintFor(terminal.isJson ? process.stderr : process.stdout)),
      footing?.(result),
    ]
      .filter(Boolean)
      .join('\n\n');
  const warnings = foldWarnings(terminal.warn, dryRun);
  const onEvent = (event: TkadmEvent): void => void (warnings.take(event) || options.onEvent?.(event));
  function confirm({ question, result }: Preview<Result>): Promise<boolean> {
    if (result && terminal.isJson) terminal.note(preview(result));
    else if (result) terminal.write(`${preview(result)}\n\n`, { isPainted: true });
    warnings.flush();
    return terminal.confirm(question);
  }

  const result = await work({ ...options, onEvent, dryRun, confirm: flags.yes ? undefined : confirm }).finally(
    warnings.flush,
  );
  const isIdle =
    result.changes.length === 0 && result.hosts.every(({ actions, error }) => actions.length === 0 && !error);
  if (terminal.isJson) terminal.print(JSON.stringify(result, null, 2));
  else if (isIdle) terminal.print(idle?.(result) ?? 'Nothing to change.');
  else if (dryRun) terminal.write(`${preview(result)}\n\nDry run: nothing was changed.\n`, { isPainted: true });
  else terminal.print(`\n${formatHosts(result)}\n\n${closing(result)}`);
  if (result.hosts.some(({ error }) => error)) process.exitCode = 1;
}
