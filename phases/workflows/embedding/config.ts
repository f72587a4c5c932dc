import type { Config } from '../../../lib/model/config/config.js';
import { mergeConfig } from '../../../lib/model/config/merge.js';
import { validateConfig } from '../../../lib/model/documents/validate.js';
import { withFlags } from '../init/processes.js';

/** The data is thrown away, and a lone member need not wait up to a second to elect itself. */
const ETCD_FLAGS = { 'unsafe-no-fsync': 'true' };
const ELECTION_FLAGS = { 'heartbeat-interval': '10', 'election-timeout': '100' };

/** The caller's config, with the flags for a control plane that lasts as long as a test. */
export function embeddedConfig(given: Config, hasControllers: boolean): Config {
  validateConfig(given);
  const { etcd, apiServer } = given.cluster ?? {};
  // etcd checks these two against each other.
  const setsElection = etcd?.local?.extraArgs?.some(({ name }) => Object.hasOwn(ELECTION_FLAGS, name));
  const local = withFlags(etcd?.local, { ...ETCD_FLAGS, ...(!setsElection && ELECTION_FLAGS) });
  const { extraArgs = [] } = apiServer ?? {};
  const decidesOnAccounts = extraArgs.some(
    ({ name, value = '' }) => /^(en|dis)able-admission-plugins$/.test(name) && /\bServiceAccount\b/.test(value),
  );
  // That plugin refuses a Pod until a controller has made its account. The API server adds up repeats of this flag.
  const withoutAccounts = { extraArgs: [...extraArgs, { name: 'disable-admission-plugins', value: 'ServiceAccount' }] };
  const cluster = {
    etcd: etcd?.external ? undefined : { local },
    apiServer: hasControllers || decidesOnAccounts ? undefined : withoutAccounts,
  };
  return { ...mergeConfig(given, { cluster }), source: given.source };
}
