#!/usr/bin/env node
import { root } from './commands/index.js';
import { execute } from './frame/execute.js';

// The single executable is CommonJS, which has no top-level await. Running out of work before the end is still a failure.
const unfinished = (): void => {
  process.exitCode = 13;
};
process.once('beforeExit', unfinished);
void execute(root, process.argv.slice(2)).then((code) => {
  process.off('beforeExit', unfinished);
  // A command whose answer is its exit code, such as status, has set it by now.
  process.exitCode = code || process.exitCode;
});
