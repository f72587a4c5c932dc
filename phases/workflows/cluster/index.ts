export type { ClusterOptions, ConnectOptions } from './options.js';
