import { randomUUID } from 'node:crypto';
import type { Client } from '../kube/client.js';
import type { KubeObject } from '../kube/types.js';

interface HookResponse {
  successful: boolean;
  status?: { message?: string };
}

/** Calls an interpreter as Karmada does, for an object in apps/v1. Throws if the call is not successful. */
export async function callHook<Result>(
  interpreter: Client,
  operation: string,
  object: KubeObject,
  extraFields: object = {},
): Promise<Result> {
  const { name, namespace } = object.metadata;
  const kind = { group: 'apps', version: 'v1', kind: object.kind };
  const request = { uid: randomUUID(), kind, name, namespace, operation, object, ...extraFields };
  const body = { apiVersion: 'config.karmada.io/v1alpha1', kind: 'ResourceInterpreterContext', request };
  const { response } = await interpreter.json<{ response: Result & HookResponse }>({
    method: 'POST',
    path: '/interpret',
    body,
    idleTimeoutMs: 10_000,
  });
  if (!response.successful) throw new Error(`${operation}: ${response.status?.message ?? 'refused'}`);
  return response;
}
