import type { Component } from '../components/component.js';

/** Runs components on this node. Changes happen only on a difference, are reported, and honour a dry run. */
export interface Executor {
  /** Has the component run as described, and returns whether that took a change. It does not wait for its health. */
  ensure(component: Component): Promise<boolean>;
  /** Has it stop, and returns whether it was there. */
  remove(name: string): Promise<boolean>;
}
