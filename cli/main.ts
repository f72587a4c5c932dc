#!/usr/bin/env node
import { root } from './commands/index.js';
import { execute } from './frame/execute.js';

process.exitCode = await execute(root, process.argv.slice(2));
