import { DEFAULT_CERTIFICATES_DIR } from '../config/cluster-defaults.js';
import type { Config } from '../config/config.js';
import { quote, type Report } from '../config/report.js';
import { isDnsName } from '../validation/formats.js';
import { ADMISSION_FLAG, AUDIT_FLAG, ENCRYPTION_FLAG, hardeningFile, resolveHardening } from './flags.js';

/** Refuses what would keep the API server from starting, and warns where a flag undoes a setting. */
export function checkHardening({ tkadm, cluster = {} }: Config, report: Report): void {
  for (const [index, name] of (tkadm?.hardening?.podSecurity?.exemptNamespaces ?? []).entries()) {
    if (isDnsName(name) && !name.includes('.') && name.length <= 63) continue;
    const path = `tkadm.hardening.podSecurity.exemptNamespaces[${index}]`;
    report.error(path, `${quote(name)} cannot be a namespace's name`, 'Give one whole name in each item.');
  }
  const { podSecurity, encryptSecrets, auditLog, disableProfiling } = resolveHardening(tkadm);
  const folder = hardeningFile({ certificatesDir: cluster.certificatesDir ?? DEFAULT_CERTIFICATES_DIR }, '/');
  const overruled = (name: string, value: string): string | false | undefined => {
    if (name === 'profiling') return disableProfiling && value !== 'false' && 'disableProfiling';
    if (name === 'disable-admission-plugins') return podSecurity && value.includes('PodSecurity') && 'podSecurity';
    if (value.startsWith(folder)) return false;
    if (name === ADMISSION_FLAG) return podSecurity && 'podSecurity';
    return name === ENCRYPTION_FLAG
      ? encryptSecrets && 'encryptSecrets'
      : name === AUDIT_FLAG && auditLog && 'auditLog';
  };
  for (const component of ['apiServer', 'controllerManager', 'scheduler'] as const) {
    for (const [index, { name, value = '' }] of (cluster[component]?.extraArgs ?? []).entries()) {
      const setting = overruled(name, value);
      if (!setting) continue;
      const message = `--${name} takes the place of what hardening.${setting} would set`;
      report.warn(`cluster.${component}.extraArgs[${index}]`, message, 'If that is not meant, remove the flag.');
    }
  }
}
