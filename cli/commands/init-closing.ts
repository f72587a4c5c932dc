import { shellQuote } from '../../lib/base/shell.js';
import type { InitResult, ProcessExecutorOptions, RunSummary } from '../../lib/index.js';
import { underOwnName } from '../frame/program-name.js';
import { hasRun } from '../frame/workflow.js';

type Result = InitResult & RunSummary;

/** Which secrets stay out of the output. */
export interface Withheld {
  readonly token: boolean;
  readonly certificateKey: boolean;
}

const WITHHELD = '<value withheld>';

/** The result as it is printed: without the secrets that the user wants withheld, and with commands that the user can run. */
export function asPrinted(result: Result, withheld: Withheld): Result {
  const clean = (command: string | undefined): string | undefined =>
    command &&
    underOwnName(command).replace(/(--token|--certificate-key) \S+/g, (whole, flag) =>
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

/** Scripts match the headings and count lines from the end, so those and the length of each paragraph are kubeadm's. */
function howToJoin({ kubeconfig, joinCommand, controlPlaneJoinCommand }: Result): string[] {
  const path = shellQuote(kubeconfig);
  return [
    '\nYour Kubernetes control-plane has initialized successfully!',
    'To use kubectl as a regular user, run:',
    `  mkdir -p $HOME/.kube\n  sudo cp -i ${path} $HOME/.kube/config\n  sudo chown $(id -u):$(id -g) $HOME/.kube/config`,
    'Or, as root:',
    `  export KUBECONFIG=${path}`,
    'Nodes become Ready once a pod network is installed.\nChoose one, and follow its instructions:\n  https://kubernetes.io/docs/concepts/cluster-administration/addons/',
    ...(controlPlaneJoinCommand ? howToAddControlPlane(controlPlaneJoinCommand) : []),
    ...(joinCommand
      ? [
          'Then you can join any number of worker nodes by running the following on each as root:',
          overLines(joinCommand),
        ]
      : []),
  ];
}

function howToAddControlPlane(command: string): string[] {
  const heading = 'You can now join any number of control-plane nodes';
  if (!command.includes('--certificate-key')) {
    const condition =
      'by copying certificate authorities\nand service account keys on each node and then running the following as root:';
    return [`${heading} ${condition}`, `  ${overLines(command)}`];
  }
  return [
    `${heading} running the following command on each as root:`,
    `  ${overLines(command)}`,
    `Keep that key secret: it opens the cluster's CA keys.\nThe uploaded copies expire in two hours. To upload them again, run:\n  ${underOwnName('tkadm init phase upload-certs --upload-certs')}`,
  ];
}

/** All that the upload-certs phase prints when it runs alone. Scripts take the key as the third line, or the last. */
export function closingOfUpload({ certificateKey }: Result): string {
  const stored = '[upload-certs] Storing the certificates in Secret "kubeadm-certs" in the "kube-system" Namespace';
  return certificateKey ? `${stored}\n${keyLines(certificateKey)}` : stored;
}

function keyLines(certificateKey: string): string {
  return `[upload-certs] Using certificate key:\n${certificateKey}`;
}

/** The last lines of init's output, which hold the secrets that events never carry. */
export function closingOf(result: Result): string {
  const { token, certificateKey, planned, nodeName, kubeconfig } = result;
  const lines = [
    planned?.role === 'etcd' &&
      `\n${nodeName} is a member of etcd. It registers as a Node by itself, once the cluster has an API server.`,
    planned?.role === 'control-plane' &&
      !planned.isFirst &&
      `\n${nodeName} has joined the cluster as a control plane. To use it:\n\n  export KUBECONFIG=${kubeconfig}`,
    hasRun(result, 'bootstrap-token') && token && `[bootstrap-token] Using token: ${token}`,
    hasRun(result, 'upload-certs') && certificateKey && keyLines(certificateKey),
    hasRun(result, 'show-join-command') && howToJoin(result).join('\n\n'),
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
