import { apiPages } from './api.js';
import { errorsPage } from './errors.js';
import { eventsPage } from './events.js';
import { pathsModule, phasesPage } from './phases.js';

/** What each generated file should hold, by its path. It reads the checkout in the working directory, compiled. */
export function references(): Record<string, string> {
  const { reference, report } = apiPages();
  return {
    'docs/reference/api.md': reference,
    'docs/reference/api-report.txt': report,
    'docs/reference/phases.md': phasesPage(),
    'docs/reference/events.md': eventsPage(),
    'docs/reference/errors.md': errorsPage(),
    'phases/workflows/shared/paths.ts': pathsModule(),
  };
}
