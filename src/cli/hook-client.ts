import { randomUUID } from 'node:crypto';
import type { Client } from '../kube/client.js';
import type { KubeObject } from '../kube/types.js';

interface Verdict {
  successful: boolean;
  status?: { message?: string };
}

/** Calls an interpreter as Karmada does, for an object of the group apps/v1. Throws if it refuses. */
export async function callHook<Answer>(
  interpreter: Client,
  operation: string,
  object: KubeObject,
  more: object = {},
): Promise<Answer> {
  const { name, namespace } = object.metadata;
  const kind = { group: 'apps', version: 'v1', kind: object.kind };
  const request = { uid: randomUUID(), kind, name, namespace, operation, object, ...more };
  const body = { apiVersion: 'config.karmada.io/v1alpha1', kind: 'ResourceInterpreterContext', request };
  const { response } = await interpreter.json<{ response: Answer & Verdict }>({
    method: 'POST',
    path: '/interpret',
    body,
    silenceMs: 10_000,
  });
  if (!response.successful) throw new Error(`${operation}: ${response.status?.message ?? 'refused'}`);
  return response;
}
