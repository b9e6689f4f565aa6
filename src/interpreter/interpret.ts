// Loads the hooks of every kind, and picks the one that answers a request.
import _ from 'lodash';
import { ApiError } from '../kube/errors.js';
import { HOOKED_KINDS } from '../kube/kinds.js';
import type { Resource } from '../kube/resources.js';
import type { JsonObject } from '../util/json-path.js';
import { stringifyJson } from '../util/json.js';
import type { JsonPatch } from './patch.js';
import type { Clock, HookRequest, Hooks } from './protocol.js';
import { truncate } from './text.js';

/** Returns the fields of the response that are particular to the operation. */
type HookHandler = (request: HookRequest, now: Clock) => JsonObject;

async function loadHooks({ kind }: Resource): Promise<Hooks> {
  const file = `./kinds/${_.kebabCase(kind)}.js`;
  const { hooks } = (await import(file)) as { hooks?: Hooks };
  if (!hooks) throw new Error(`${file} does not export hooks`);
  return hooks;
}

/** `npm run generate` registers exactly these hooks in webhook-config/interpreter.yaml. */
export const KIND_HOOKS = await Promise.all(
  HOOKED_KINDS.map(async ({ resource }) => ({ ...resource, hooks: await loadHooks(resource) })),
);

function patchResponse(patch: JsonPatch): JsonObject {
  if (patch.length === 0) return {};
  return { patch: Buffer.from(stringifyJson(patch)).toString('base64'), patchType: 'JSONPatch' };
}

function handlerFor(hooks: Hooks, operation: string): HookHandler | undefined {
  const { InterpretReplica, InterpretStatus, InterpretHealth } = hooks;
  switch (operation) {
    case 'InterpretReplica':
      return InterpretReplica && ((request) => ({ ...InterpretReplica(request) }));
    case 'InterpretStatus':
      return InterpretStatus && ((request) => ({ rawStatus: InterpretStatus(request) }));
    case 'InterpretHealth':
      return InterpretHealth && ((request) => ({ healthy: InterpretHealth(request) }));
    case 'ReviseReplica':
    case 'Retain':
    case 'AggregateStatus': {
      const patchFor = hooks[operation];
      return patchFor && ((request, now) => patchResponse(patchFor(request, now)));
    }
    default:
      return undefined;
  }
}

/** Throws a 400 if the request's kind has no hook for its operation. */
export function hookFor({ kind: { group, version, kind }, operation }: HookRequest): HookHandler {
  const apiVersion = group ? `${group}/${version}` : version;
  const found = KIND_HOOKS.find((it) => it.kind === kind && it.apiVersion === apiVersion);
  const handler = found && handlerFor(found.hooks, operation);
  if (handler) return handler;
  const name = truncate(`${apiVersion}/${kind}`, 200);
  throw new ApiError(400, `edgegroups has no ${truncate(operation, 100)} hook for ${name}`);
}
