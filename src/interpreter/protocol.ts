// The request of Karmada's ResourceInterpreterContext, and the hooks that answer it.
import { z } from 'zod';
import type { JsonObject } from '../util/json-path.js';
import { countSchema, objectSchema } from './fields.js';
import type { JsonPatch } from './patch.js';

const itemSchema = z.object({
  clusterName: z.string(),
  status: z.unknown().optional(),
  applied: z.boolean().optional(),
  appliedMessage: z.string().optional(),
  health: z.string().optional(),
});

export const requestSchema = z.object({
  uid: z.string(),
  kind: z.object({ group: z.string().default(''), version: z.string(), kind: z.string() }),
  operation: z.string(),
  object: objectSchema,
  observedObject: objectSchema.nullish(),
  replicas: countSchema.nullish(),
  aggregatedStatus: z.array(itemSchema).nullish(),
});

/** What Karmada knows of the object in one member cluster. */
export type AggregatedStatusItem = z.infer<typeof itemSchema>;
export type HookRequest = z.infer<typeof requestSchema>;

/** Returns the current time in the API's format, for the conditions that change in this call. */
export type Clock = () => string;

interface ReplicaResponse {
  replicas: number;
  replicaRequirements?: JsonObject;
}

/** The operations that one kind implements, as pure functions. Each file in kinds/ exports them as `hooks`. */
export interface Hooks {
  InterpretReplica?: (request: HookRequest) => ReplicaResponse;
  ReviseReplica?: (request: HookRequest) => JsonPatch;
  Retain?: (request: HookRequest) => JsonPatch;
  InterpretStatus?: (request: HookRequest) => JsonObject;
  InterpretHealth?: (request: HookRequest) => boolean;
  AggregateStatus?: (request: HookRequest, now: Clock) => JsonPatch;
}
