import { posix, resolve } from 'node:path';
import { generateCertificateKey } from '../../lib/index.js';
import {
  type CertificateOptions,
  checkExpiration,
  generateSigningRequests,
  type Renewal,
  type RenewResult,
  renewableCertificates,
  renewCertificates,
  renewDueCertificates,
} from '../../phases/index.js';
import { printerFlags, printerFor } from '../formats/printer.js';
import { type Command, defineCommand, type Invocation } from '../frame/command.js';
import { configFrom } from '../frame/config.js';
import { duration, text, toggle } from '../frame/flags.js';
import { shared } from '../frame/shared-flags.js';
import { formatExpiration } from './certs-expiration.js';

const nodeFlags = shared('cert-dir', 'config', 'kubeconfig');

async function optionsOf(invocation: Invocation<typeof nodeFlags>): Promise<CertificateOptions> {
  const { flags, session } = invocation;
  const folder = flags['cert-dir'];
  // A config takes only absolute paths. Under --rootfs the working directory is its top.
  const certificatesDir = folder && (session.host ? posix.resolve('/', folder) : resolve(folder));
  const config = await configFrom(invocation, { cluster: { certificatesDir } });
  return { ...session, config, kubeconfig: flags.kubeconfig };
}

function describe({ name, status, expirationDate }: Renewal, isDryRun: boolean): string {
  if (status === 'missing') return `MISSING! ${name}`;
  if (status === 'not-due') return `${name} is not due: it lasts until ${expirationDate}`;
  if (status === 'external') return `${name} was not renewed: its CA is external`;
  return `${name} ${isDryRun ? 'would be ' : ''}renewed, until ${expirationDate}`;
}

function printRenewals(
  { terminal, session }: Pick<Invocation, 'terminal' | 'session'>,
  { certificates, restarted }: RenewResult,
): void {
  for (const renewal of certificates) terminal.print(describe(renewal, session.dryRun === true));
  for (const program of restarted) terminal.print(`${program} ${session.dryRun ? 'would be ' : ''}restarted`);
}

function renewCommand(name: string, purpose: string): Command {
  return defineCommand({
    name,
    summary: `Renew ${purpose}`,
    flags: {
      ...nodeFlags,
      ...shared('dry-run'),
      'expiring-within': duration('Renew only what has less than this left, such as 720h'),
      restart: toggle("Also restart what uses the certificates, and renew the kubelet's if it has expired"),
    },
    async run(invocation) {
      const { flags, terminal, session } = invocation;
      const choices = { names: [name], expiringWithin: flags['expiring-within'], restart: flags.restart };
      const result = await renewCertificates({ ...(await optionsOf(invocation)), ...choices });
      printRenewals(invocation, result);
      const renewed = result.certificates.filter(({ status }) => status === 'renewed').map((renewal) => renewal.name);
      if (session.dryRun || renewed.length === 0) return;
      if (renewed.some((one) => one.endsWith('admin.conf')))
        terminal.note(
          'Earlier copies of a renewed kubeconfig stay valid until they expire. To revoke them, run `tkadm cluster rotate ca --config FILE`.',
        );
      // Scripts match this line, which is kubeadm's.
      if (name === 'all') terminal.print('\nDone renewing certificates.');
      if (!flags.restart)
        terminal.note(
          'Running components may keep their old certificates until they are restarted, as --restart does.',
        );
    },
  });
}

export const command = defineCommand({
  children: [
    defineCommand({
      name: 'certificate-key',
      summary: 'Print a new key for init --certificate-key',
      run: ({ terminal }) => terminal.print(generateCertificateKey()),
    }),
    defineCommand({
      name: 'check-expiration',
      summary: "Show when this control plane's certificates expire",
      flags: { ...nodeFlags, ...printerFlags },
      async run(invocation) {
        const print = await printerFor(invocation);
        const report = await checkExpiration(await optionsOf(invocation));
        print({ kind: 'CertificateExpirationInfo', objects: [report], text: formatExpiration(report) });
      },
    }),
    defineCommand({
      name: 'generate-csr',
      summary: 'Write keys and signing requests for an external CA',
      description:
        'Save each signed certificate beside its key as NAME.crt. For a kubeconfig, put it in as ' +
        'client-certificate-data, and the CA as certificate-authority-data.',
      flags: {
        ...nodeFlags,
        'kubeconfig-dir': text('The folder of kubeconfig files', { default: '/etc/kubernetes' }),
      },
      async run(invocation) {
        const kubeconfigDirectory = invocation.flags['kubeconfig-dir'];
        const { requests } = await generateSigningRequests({ ...(await optionsOf(invocation)), kubeconfigDirectory });
        invocation.terminal.print(requests.join('\n'));
      },
    }),
    {
      name: 'renew',
      summary: "Renew this control plane's certificates",
      children: [
        renewCommand('all', 'all of them, however long they have left'),
        ...renewableCertificates().map(({ name, purpose }) => renewCommand(name, purpose)),
      ],
    },
    defineCommand({
      name: 'renew-due',
      summary: 'Renew what has less than a third of its time left, and restart what uses it',
      description: 'With renewCertificates on, a timer runs this. `tkadm status` shows how it last went.',
      flags: { ...nodeFlags, ...shared('dry-run') },
      async run(invocation) {
        const result = await renewDueCertificates(await optionsOf(invocation));
        printRenewals(invocation, result);
        if (result.certificates.length === 0) invocation.terminal.print('No certificate is due.');
      },
    }),
  ],
});
