#!/usr/bin/env node
import { root } from './commands/index.js';
import { execute } from './frame/execute.js';

// A command whose answer is its exit code, such as status, has set it by now.
process.exitCode = (await execute(root, process.argv.slice(2))) || process.exitCode;
