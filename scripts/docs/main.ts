import { writeFileSync } from 'node:fs';
import { references } from './references.js';

try {
  for (const [path, text] of Object.entries(references())) writeFileSync(path, text);
} catch (error) {
  console.error(error instanceof Error ? error.message : error);
  process.exitCode = 1;
}
