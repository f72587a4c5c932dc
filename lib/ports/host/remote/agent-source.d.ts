// The build makes this module of the files in agent/ (scripts/embed-agent.ts), so that any bundle has them too.

/** The text of loader.py. */
export const LOADER: string;

/** The name and text of each other module. Each comes after those that it imports. */
export const MODULES: readonly (readonly [string, string])[];
