// The generated code takes time to load, so import values from here only with `import()`.

import type { AnswerOf, FieldsOf } from '../grpc/channel.js';
import { Cluster, KV, Maintenance } from './api_pb.js';

export const METHODS = { ...Cluster.method, ...Maintenance.method, ...KV.method };

export type Method = keyof typeof METHODS;
export type Fields<M extends Method> = FieldsOf<(typeof METHODS)[M]>;
export type Answer<M extends Method> = AnswerOf<(typeof METHODS)[M]>;
