// Writes dist/config.schema.json, with which editors check a config file.
import { writeFileSync } from 'node:fs';
import { configJsonSchema } from '../lib/model/documents/json-schema.js';

writeFileSync(new URL('../config.schema.json', import.meta.url), `${JSON.stringify(configJsonSchema(), null, 2)}\n`);
