import { createUserKubeconfig } from '../../phases/index.js';
import { defineCommand } from '../frame/command.js';
import { configFrom } from '../frame/config.js';
import { duration, list, text } from '../frame/flags.js';
import { shared } from '../frame/shared-flags.js';
import { usageError } from '../frame/usage.js';

export const command = defineCommand({
  children: [
    defineCommand({
      name: 'user',
      summary: 'Print a kubeconfig for one more user',
      flags: {
        ...shared('config'),
        'client-name': text("The user's name; required"),
        org: list("The user's groups"),
        token: text('A bearer token to use in place of a client certificate'),
        'validity-period': duration('How long the certificate lasts', { default: 'certificateValidityPeriod, a year' }),
      },
      async run(invocation) {
        const { flags, session, terminal } = invocation;
        const clientName = flags['client-name'];
        if (!clientName) throw usageError('--client-name is required', "Give the user's name: --client-name NAME");
        const user = {
          clientName,
          organizations: flags.org,
          token: flags.token,
          validityPeriod: flags['validity-period'],
        };
        terminal.write(await createUserKubeconfig({ ...session, ...user, config: await configFrom(invocation) }));
      },
    }),
  ],
});
