import { defineCommand } from '../frame/command.js';
import { helpFor } from '../frame/help.js';
import { locate } from '../frame/locate.js';
import { refuseCommand } from '../frame/parse.js';
import { root } from './index.js';

export const command = defineCommand({
  args: { usage: '[COMMAND...]', max: Number.POSITIVE_INFINITY },
  async run({ args, terminal }) {
    const located = await locate(root, args);
    if (located.words[0] !== undefined) refuseCommand(located.command, located.words[0]);
    terminal.print(await helpFor(located));
  },
});
