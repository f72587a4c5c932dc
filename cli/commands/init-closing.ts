import { shellQuote } from '../../lib/host/shell.js';
import type { ProcessExecutorOptions } from '../../lib/index.js';
import type { InitResult } from '../../lib/node/prepare-init.js';
import type { RunSummary } from '../../lib/workflow/run.js';

type Result = InitResult & RunSummary;

/** Which secrets stay out of the output. */
export interface Withheld {
  readonly token: boolean;
  readonly certificateKey: boolean;
}

const WITHHELD = '<value withheld>';

/** The result without the secrets that the user did not want printed. */
export function withholding(result: Result, withheld: Withheld): Result {
  const clean = (command: string | undefined): string | undefined =>
    command?.replace(/(--token|--certificate-key) \S+/g, (whole, flag) =>
      (flag === '--token' ? withheld.token : withheld.certificateKey) ? `${flag} ${WITHHELD}` : whole,
    );
  return {
    ...result,
    token: withheld.token ? undefined : result.token,
    certificateKey: withheld.certificateKey ? undefined : result.certificateKey,
    joinCommand: clean(result.joinCommand),
    controlPlaneJoinCommand: clean(result.controlPlaneJoinCommand),
  };
}

/** Scripts cut the command out by its shape: a line for the token, one for the pins, one for a control plane. */
function overLines(command: string): string {
  return command.replace(/ (?=--discovery-token-ca-cert-hash)/, ' \\\n\t').replace(/ (?=--control-plane\b)/, ' \\\n\t');
}

function howToJoin({ kubeconfig, joinCommand, controlPlaneJoinCommand }: Result): string[] {
  return [
    '\nThe control plane is ready. To use it:',
    `  export KUBECONFIG=${kubeconfig}`,
    'Nodes become Ready once a pod network is installed: https://kubernetes.io/docs/concepts/cluster-administration/addons/',
    ...(controlPlaneJoinCommand
      ? ['To add a control plane, run as root on it:', `  ${overLines(controlPlaneJoinCommand)}`]
      : []),
    ...(joinCommand ? ['To add a worker, run as root on it:', overLines(joinCommand)] : []),
  ];
}

/** The last lines of init's output, which hold the secrets that events never carry. */
export function closingOf(result: Result): string {
  const ran = (phase: string): boolean => result.phases.some(({ path, status }) => path === phase && status === 'done');
  const { token, certificateKey, planned, nodeName, kubeconfig } = result;
  const lines = [
    planned?.role === 'etcd' &&
      `\n${nodeName} is a member of etcd. It registers as a Node by itself, once the cluster has an API server.`,
    planned?.role === 'control-plane' &&
      !planned.isFirst &&
      `\n${nodeName} has joined the cluster as a control plane. To use it:\n\n  export KUBECONFIG=${kubeconfig}`,
    ran('bootstrap-token') && token && `[bootstrap-token] Using token: ${token}`,
    ran('upload-certs') && certificateKey && `[upload-certs] Using certificate key:\n${certificateKey}`,
    ran('show-join-command') && howToJoin(result).join('\n\n'),
  ];
  return lines.filter(Boolean).join('\n');
}

/** The last lines for a control plane of processes, which no node joins. */
export function closingOfProcesses({ kubeconfig }: Result, { stateDirectory }: ProcessExecutorOptions): string {
  return [
    '\nThe control plane is running. To use it:',
    `  export KUBECONFIG=${shellQuote(kubeconfig)}`,
    'To stop it and delete its data:',
    `  tkadm reset --executor process --state-dir ${shellQuote(stateDirectory)}`,
  ].join('\n\n');
}
