// Whether some phases are aimed at a cluster that exists, and how the run's host stands to that cluster.

import { posix } from 'node:path';
import { codeOf, TkadmError } from '../../../lib/base/errors/error.js';
import type { Phase } from '../../../lib/engine/phase.js';
import { callersConnection } from '../../../lib/engine/session.js';
import { listPhases } from '../../../lib/engine/tree.js';
import type { PrepareContext } from '../../../lib/engine/workflow.js';
import { kubeconfigPath } from '../../../lib/model/paths.js';
import { caPins, matchesPins } from '../../../lib/model/pki/pins.js';
import { apiServerAddress, type ObservedNode } from '../../../lib/node/observe/observe.js';
import { loadKubeConfig } from '../../../lib/ports/cluster/credentials.js';
import type { ClusterConnection } from '../../../lib/ports/cluster/port.js';

export type Need = Phase['needs'];

export interface Aim {
  readonly connection: ClusterConnection;
  /** By phase that will run, what it needs. Nothing for a caller's own. */
  readonly needs: ReadonlyMap<string, Need>;
  /** The host is none of the cluster's control planes, and this run does not make it one. */
  readonly isElsewhere: boolean;
}

/** Nothing for a whole init, for processes, and for phases that call no API or that still make its credentials. */
export async function findAim(context: PrepareContext, observed: ObservedNode): Promise<Aim | undefined> {
  const { workflow, phases: paths, given, options, host } = context;
  if (context.isWhole || options.executor || given.plan) return undefined;
  const toRun = listPhases(workflow.phases).filter(({ path, phase }) => paths.includes(path) && phase.run);
  const needs = new Map(toRun.map(({ path, phase }) => [path, phase.needs]));
  const callers = callersConnection(options, host);
  if (!callers) {
    const kubeconfig = kubeconfigPath('admin', options.kubeconfigDirectory);
    if (!toRun.some(({ phase }) => phase.usesCluster) || !(await host.stat(kubeconfig).catch(() => undefined)))
      return undefined;
    const api = apiServerAddress(observed);
    return { connection: { kubeconfig, server: api && `https://${api}` }, needs, isElsewhere: false };
  }

  const setsUpHost = phaseThatNeeds({ needs }, 'host');
  const hasCa = await holdsCaOf(context, observed, callers).catch((error: unknown) => {
    // One of the phases may be about to write it.
    if (!phaseThatNeeds({ needs }, 'host', undefined) || codeOf(error) !== 'missing-kubeconfig') throw error;
  });
  if (hasCa === undefined) return undefined;
  if (!hasCa) refuseHostWork(context, needs);
  const isControlPlane = observed.role === 'control-plane' || setsUpHost !== undefined;
  return { connection: callers, needs, isElsewhere: !(hasCa && isControlPlane) };
}

/** The path of the first phase that has one of these needs. */
export function phaseThatNeeds({ needs }: Pick<Aim, 'needs'>, ...wanted: Need[]): string | undefined {
  return [...needs].find(([, need]) => wanted.includes(need))?.[0];
}

/** It tells this cluster's hosts from a workstation, and from the nodes of another cluster. */
async function holdsCaOf(
  { given, host }: PrepareContext,
  observed: ObservedNode,
  { kubeconfig }: ClusterConnection,
): Promise<boolean> {
  const { caData, caFile } = (await loadKubeConfig(kubeconfig, host.inputs)).getCurrentCluster() ?? {};
  const path = posix.join(given.cluster?.certificatesDir ?? observed.cluster.certificatesDir, 'ca.crt');
  try {
    const trusted = caData ? Buffer.from(caData, 'base64').toString() : caFile && (await host.inputs.readText(caFile));
    const own = await host.readText(path);
    return Boolean(trusted && own && matchesPins(own, caPins(trusted)));
  } catch {
    // A CA that cannot be read proves nothing.
    return false;
  }
}

function refuseHostWork({ host, options, report }: PrepareContext, needs: Aim['needs']): void {
  const hint = 'Run it on a control plane of that cluster. A program can give one as `host`.';
  const refuse = (message: string, hint: string): never => {
    throw new TkadmError({ code: 'not-a-control-plane', message: `Nothing was changed: ${message}`, hint });
  };
  const uploads = options.uploadCerts && phaseThatNeeds({ needs }, 'keys');
  if (uploads)
    refuse(`the phase ${uploads} needs the keys of the kubeconfig's cluster, and this host does not have them`, hint);
  // Under a root, they only write files into that folder.
  const setsUp = host.locate('/') === '/' && phaseThatNeeds({ needs }, 'host');
  if (setsUp)
    refuse(
      `the phase ${setsUp} works on a control plane's own host, and this host is no node of the kubeconfig's cluster`,
      `${hint} To set this host up for a new cluster, leave out the option \`kubeconfig\`.`,
    );
  if (phaseThatNeeds({ needs }, 'host')) {
    const copy = "To make files for that cluster, first copy its certificates' folder there.";
    report.warn(
      "The root lacks the CA of the kubeconfig's cluster, so that cluster will not accept the certificates that are made there",
      { hint: copy },
    );
  }
}
