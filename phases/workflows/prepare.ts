import type { PrepareContext, Prepared, Workflow } from '../../lib/engine/workflow.js';
import { completeInitNode, completeJoinNode } from '../../lib/model/config/node-defaults.js';
import { Report } from '../../lib/model/config/report.js';
import { resolveCluster } from '../../lib/model/documents/resolve.js';
import { checkConfig } from '../../lib/model/validation/check.js';
import { isContainerd } from '../../lib/node/checks/runtime.js';
import { detectCriSocket } from '../../lib/node/defaults/cri-socket.js';
import { reportWarnings, requireLinux } from '../../lib/node/defaults/found.js';
import { defaultVersion } from '../../lib/node/defaults/version.js';
import { observeNode } from '../../lib/node/observe/observe.js';
import { findTool } from '../../lib/node/prepare/system.js';
import type { HostPort } from '../../lib/ports/host/port.js';
import { PREPARE_PHASES } from '../prepare/index.js';
import type { PhasePaths } from './shared/paths.js';

/** What prepare returns. */
export interface PrepareResult {
  /** The socket of the container runtime that the host was prepared for. */
  readonly criSocket: string;
}

/**
 * Takes a host with systemd to one that passes the preflight of init and join, also after a reboot. It leaves alone
 * what is already so, and the firewall. It does not ask first.
 */
export const prepare: Workflow<PrepareResult, PhasePaths['prepare']> = {
  name: 'prepare',
  phases: PREPARE_PHASES,
  prepare: readPrepareConfig,
  result: ({ config }) => ({ criSocket: config.node.criSocket }),
};

const CRIO_SOCKET = 'unix:///var/run/crio/crio.sock';

/** Reads the config of the init or join that is to follow. It needs no address and no cluster yet. */
async function readPrepareConfig(context: PrepareContext): Promise<Prepared> {
  const { host } = context;
  await requireLinux(host);
  const problems = new Report(context.given.source);
  const given = checkConfig(context.given, problems);
  reportWarnings(context.report, problems.finish());
  const { init = {}, join } = given;
  const kubernetesVersion = (await defaultVersion(context, given)) ?? given.cluster?.kubernetesVersion;
  const cluster = resolveCluster({ ...given.cluster, kubernetesVersion }, given.source);
  const joins = join && !given.init;
  const criSocket = (joins ? join : init).nodeRegistration?.criSocket ?? (await findCriSocket(host));
  const found = { hostname: (await host.facts()).hostname, criSocket };
  return { config: { cluster, node: joins ? completeJoinNode(join, found) : completeInitNode(init, found), given } };
}

/** The runtime that the node uses, or else the one that listens, or else a CRI-O that is installed but not started. */
async function findCriSocket(host: HostPort): Promise<string> {
  const socket = (await observeNode(host)).criSocket ?? (await detectCriSocket(host));
  const isCrio = isContainerd(socket) && !(await findTool(host, 'containerd')) && (await findTool(host, 'crio'));
  return isCrio ? CRIO_SOCKET : socket;
}
