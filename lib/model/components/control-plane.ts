import type { ResolvedConfig } from '../config/resolved.js';
import { apiServerComponent } from './api-server.js';
import type { Component } from './component.js';
import { controllerManagerComponent, schedulerComponent } from './controllers.js';
import type { Surroundings } from './surroundings.js';

/** The API server, the controller manager and the scheduler, in that order. */
export function controlPlaneComponents(
  config: Pick<ResolvedConfig, 'cluster' | 'node'>,
  surroundings: Surroundings,
): Component[] {
  return [apiServerComponent, controllerManagerComponent, schedulerComponent].map((describe) =>
    describe(config, surroundings),
  );
}
