import { type Problem, TkadmError } from '../../base/errors/error.js';
import { NotYet } from '../../base/time/retry.js';
import { valueAt } from '../../base/yaml/value.js';
import { locate } from '../../model/config/locate.js';
import type { ResolvedConfig } from '../../model/config/resolved.js';
import type { HostPort } from '../host/port.js';
import type { LogVerdict } from './log-lines.js';

const SETTINGS: Readonly<Record<string, string>> = {
  etcd: 'etcd.local',
  'kube-apiserver': 'apiServer',
  'kube-controller-manager': 'controllerManager',
  'kube-scheduler': 'scheduler',
};

export const RUN_AGAIN = 'and run the same command again. No reset is needed.';

/** A field of the config, such as `cluster.apiServer.extraArgs[0]`, as the cause of a failure. */
export function fieldProblem(config: ResolvedConfig, path: string, message: string): Problem {
  return { subject: path.replace(/^\w+\./, ''), location: locate(config.given, path), message };
}

/** The entries of one of a program's lists in the config, each with its path. */
export function configEntries(
  config: ResolvedConfig,
  program: string,
  list: 'extraArgs' | 'extraVolumes',
): { path: string; entry: unknown }[] {
  const isKubeletFlags = program === 'kubelet' && list === 'extraArgs';
  const path = isKubeletFlags
    ? `${config.node.join ? 'join' : 'init'}.nodeRegistration.kubeletExtraArgs`
    : `cluster.${SETTINGS[program]}.${list}`;
  const entries = isKubeletFlags ? config.node.kubeletExtraArgs : valueAt(config, path.split('.'));
  return Array.isArray(entries) ? entries.map((entry: unknown, index) => ({ path: `${path}[${index}]`, entry })) : [];
}

/** The fields that a program's last line speaks of, by name or by value. */
function fieldsBehind(config: ResolvedConfig, program: string, { kind, line, subject }: LogVerdict): Problem[] {
  const words = new Set(
    line
      .toLowerCase()
      .split(/[^\w./-]+/)
      .map((word) => word.replace(/^-+|\.$/g, '')),
  );
  const isQuoted = (value: unknown): boolean =>
    typeof value === 'string' &&
    value
      .split(/[,=]/)
      .some((part) => part.length > 3 && !/^(true|false)$/.test(part) && words.has(part.toLowerCase()));
  const flags = configEntries(config, program, 'extraArgs').flatMap(({ path, entry }) => {
    const [name, value] = [`${valueAt(entry, ['name'])}`, valueAt(entry, ['value'])];
    const isMeant =
      kind === 'bad-flag' ? name === subject : words.has(name) || isQuoted(value) || `${value}`.endsWith(`:${subject}`);
    return isMeant ? [fieldProblem(config, path, `sets --${name}`)] : [];
  });
  const settings = Object.entries(program === 'kubelet' ? (config.given.kubelet ?? {}) : {})
    .filter(
      ([name, value]) =>
        !/^(kind|apiVersion)$/.test(name) && (words.has(name.toLowerCase()) || leaves(value).some(isQuoted)),
    )
    .map(([name]) => fieldProblem(config, `kubelet.${name}`, 'is set in the KubeletConfiguration'));
  return flags.length > 0 ? flags : settings;
}

/** The error for a program that exits as it starts: its own words, the field behind them, and what to do. */
export async function cannotStart(
  host: HostPort,
  config: ResolvedConfig,
  program: string,
  verdict: LogVerdict,
): Promise<TkadmError> {
  const problems = fieldsBehind(config, program, verdict);
  const patches = config.node.patchesDirectory;
  const source = problems.length > 0 ? 'that field' : patches ? `the config or the patches in ${patches}` : 'the cause';
  const hints = {
    'bad-flag': `Correct --${verdict.subject} in ${problems.length > 0 || patches ? source : 'its settings'},`,
    'missing-file': await missingFileHint(host, program, verdict.subject ?? ''),
    'port-in-use': `Stop what listens on port ${verdict.subject} (\`ss -ltnp\` names it),`,
    'no-answer': 'See to what it cannot reach,',
    crash: `Correct ${source},`,
  };
  const code = program === 'kubelet' ? 'kubelet-failed' : 'component-failed';
  const hint = `${hints[verdict.kind]} ${RUN_AGAIN}`;
  return new TkadmError({
    code,
    message: `${program} cannot start: ${verdict.line}`,
    problems,
    evidence: verdict.evidence,
    hint,
  });
}

/** What to wait on for a program that exits because something does not answer it. That may end at any time. */
export function keepsMissingPeer(program: string, { line }: LogVerdict): NotYet {
  return new NotYet(`${program} exits, since something does not answer it: ${line}`, {
    code: program === 'kubelet' ? 'kubelet-failed' : 'component-failed',
    hint: `Check the addresses that ${program} is given, and that what it connects to is up. A slow host can cause this too.`,
  });
}

async function missingFileHint(host: HostPort, program: string, path: string): Promise<string> {
  if (program === 'kubelet') return `Create ${path} or correct the path,`;
  const mount = program === 'etcd' || !SETTINGS[program] ? 'a patch' : `${SETTINGS[program]}.extraVolumes`;
  const isOnHost = path !== '' && (await host.stat(path).catch(() => undefined)) !== undefined;
  return isOnHost
    ? `${path} is on the host but not in the container. Mount it with ${mount},`
    : `Create ${path} and see that ${mount} mounts it,`;
}

function leaves(value: unknown): unknown[] {
  return typeof value === 'object' && value !== null ? Object.values(value).flatMap(leaves) : [value];
}
