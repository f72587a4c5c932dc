// Why a connection failed, from how far it came and what its programs printed.

import { type ErrorCode, TkadmError } from '../../../base/errors/error.js';
import { type Login, STAGE_LINE, type Stage } from './login.js';

/** What is known once the command has ended. */
export interface Ending {
  readonly stderr: string;
  /** What it printed before the agent started. */
  readonly banner: string;
  readonly exitCode: number | null;
}

interface Explanation {
  readonly code: ErrorCode;
  readonly message: string;
  readonly hint: string;
}

/** ssh's own failures. Any other exit code is that of the other machine's command. */
const SSH_FAILED = 255;
const LOGIN_REFUSED = /Permission denied \(|Permission denied, please|Too many authentication failures/;
const RECONNECT = 'Check that the machine is up and can be reached, then connect and run again.';
const MOST_EVIDENCE = 10;

function failure(login: Login, explanation: Explanation, output = ''): TkadmError {
  return new TkadmError({ ...explanation, host: login.name, evidence: linesOf(output).slice(-MOST_EVIDENCE) });
}

function linesOf(output: string): string[] {
  const lines = output.replace(STAGE_LINE, '').split('\n');
  return lines.map((line) => line.replace(/\p{Cc}/gu, '').trim()).filter(Boolean);
}

/** The command could not be started on this machine. */
export function notStarted(login: Login, cause: Error): TkadmError {
  const message = `Cannot run ${login.command[0]} on this machine: ${cause.message}`;
  const hint = `Install ${login.isSsh ? "OpenSSH's client" : 'it'}, and check that it is on the PATH.`;
  return failure(login, { code: login.isSsh ? 'missing-program' : 'host-unreachable', message, hint });
}

/** The command ended before the agent was ready. */
export function notConnected(login: Login, ending: Ending): TkadmError {
  return failure(login, explain(login, ending), `${ending.banner}\n${ending.stderr}`);
}

export function dropped(login: Login, stderr: string): TkadmError {
  const reason = linesOf(stderr).at(-1);
  const message = `The connection to ${login.label} was lost${reason ? `: ${reason}` : ''}`;
  return failure(login, { code: 'host-unreachable', message, hint: RECONNECT }, stderr);
}

export function silent(login: Login, timeout: number, wasConnected: boolean): TkadmError {
  const seconds = `${timeout / 1_000} s`;
  const message = wasConnected
    ? `The connection to ${login.label} has been silent for ${seconds}`
    : `The login to ${login.label} got no answer in ${seconds}`;
  const hint = wasConnected
    ? RECONNECT
    : 'Check the address, that no firewall is in the way, and that the login asks nothing. If it is only slow, raise `timeout`.';
  return failure(login, { code: 'host-unreachable', message, hint });
}

export function garbled(login: Login): TkadmError {
  const message = `Another program has written into the connection to ${login.label}`;
  const hint =
    "Check that the login's scripts start nothing that prints in the background, and that it gets no terminal.";
  return failure(login, { code: 'host-unreachable', message, hint });
}

export function closed(login: Login): TkadmError {
  const message = `The connection to ${login.label} has been closed`;
  return failure(login, { code: 'host-unreachable', message, hint: 'Close a host only after its last use.' });
}

function explain(login: Login, { stderr, banner, exitCode }: Ending): Explanation {
  const { label } = login;
  const stage = [...stderr.matchAll(STAGE_LINE)].at(-1)?.[1] as Stage | undefined;
  const reason = linesOf(stderr).at(-1) ?? linesOf(banner).at(-1) ?? `it ended with exit code ${exitCode}`;
  if (login.isSsh && (exitCode === SSH_FAILED || exitCode === null)) return explainSsh(login, stderr, reason);
  switch (stage) {
    case 'no-sudo': {
      const hint = 'Install sudo there and let this user run it without a password, or log in as root.';
      return { code: 'sudo-refused', message: `The login ${label} is not root, and the machine has no sudo`, hint };
    }
    case 'sudo':
      return explainSudo(login, stderr, reason);
    case 'no-python':
      return { code: 'missing-program', message: `There is no python3 on ${label}`, hint: 'Install python3 there.' };
    case 'python': {
      const hint = 'Install Python 3.6 or later there, with its standard library.';
      return { code: 'missing-program', message: `The python3 on ${label} cannot run tkadm's agent: ${reason}`, hint };
    }
    default:
      return login.isSsh
        ? {
            code: 'login-refused',
            // nologin, and the cloud images that turn root away, say why on standard output.
            message: `${label} accepted the key, but runs no command for this user: ${linesOf(banner).at(-1) ?? reason}`,
            hint: 'Log in as a user who has a shell, no forced command and no expired password.',
          }
        : {
            code: 'host-unreachable',
            message: `The connection through ${login.command[0]} has ended: ${reason}`,
            hint: 'Check that the command logs in without a question.',
          };
  }
}

function explainSsh({ label }: Login, stderr: string, reason: string): Explanation {
  if (/IDENTIFICATION HAS CHANGED|REVOKED HOST KEY/.test(stderr) && /Host key verification failed/.test(stderr)) {
    const entry = /Offending \S+ key in (.+?)\r?$/m.exec(stderr)?.[1];
    return {
      code: 'unknown-host-key',
      message: `The host key of ${label} has changed or was revoked, so this may be another machine`,
      hint: `If you know that the machine was reinstalled, replace its key in ${entry ?? 'known_hosts'}. Otherwise do not connect.`,
    };
  }
  if (/Host key verification failed/.test(stderr)) {
    return {
      code: 'unknown-host-key',
      message: `The host key of ${label}, or of its jump host, is not known`,
      hint: 'Log in once with ssh and check the fingerprint, or add the key to known_hosts. To trust a new machine unchecked, set `StrictHostKeyChecking accept-new` for it in your ssh_config.',
    };
  }
  // A jump host's refusal is followed by lines about the closed connection.
  const refusal = linesOf(stderr).findLast((line) => LOGIN_REFUSED.test(line));
  if (refusal) {
    return {
      code: 'login-refused',
      message: `The login ${label} was refused: ${refusal}`,
      hint: "Check the user's name, and that the machine has your public key. No password or passphrase is asked for, so load the key with ssh-add, or name it as `IdentityFile` in your ssh_config.",
    };
  }
  const misuse = linesOf(stderr).find((line) =>
    /^(command-line|Can't open user config|Bad |ssh: .* option)|(unknown|illegal) option|: line \d+: /.test(line),
  );
  if (misuse) {
    const hint = "Correct your ssh_config, or a program's `sshArguments`.";
    return { code: 'invalid-usage', message: `ssh does not accept its settings: ${misuse}`, hint };
  }
  const hint = 'Check the address and the port, and that the machine is up and runs sshd.';
  return { code: 'host-unreachable', message: `Cannot reach ${label}: ${reason}`, hint };
}

function explainSudo({ label }: Login, stderr: string, reason: string): Explanation {
  const code = 'sudo-refused';
  if (/must have a tty/.test(stderr)) {
    const hint = 'Add `Defaults:USER !requiretty` to sudoers there, or log in as root.';
    return { code, message: `sudo wants a terminal for ${label}`, hint };
  }
  const hint = 'Add `USER ALL=(ALL) NOPASSWD: ALL` to sudoers there, or log in as root.';
  if (/(password|authentication) is required/.test(stderr)) {
    return { code, message: `sudo wants a password from ${label}`, hint };
  }
  return { code, message: `sudo does not let ${label} be root: ${reason}`, hint };
}
