// From one request to its response, with no I/O.
import { ApiError } from '../kube/errors.js';
import { stringifyJson } from '../util/json.js';
import { daemonSet } from './kinds/daemon-set.js';
import { deployment } from './kinds/deployment.js';
import { job } from './kinds/job.js';
import { persistentVolumeClaim } from './kinds/persistent-volume-claim.js';
import { service } from './kinds/service.js';
import { statefulSet } from './kinds/stateful-set.js';
import type { Patch } from './patch.js';
import type { Clock, Fields, Hooks, Request } from './protocol.js';
import { shorten } from './text.js';

/** By `<apiVersion>/<kind>`. webhook-config/interpreter.yaml registers exactly these hooks. */
export const HOOKS_BY_KIND: ReadonlyMap<string, Hooks> = new Map([
  ['apps/v1/Deployment', deployment],
  ['apps/v1/StatefulSet', statefulSet],
  ['apps/v1/DaemonSet', daemonSet],
  ['batch/v1/Job', job],
  ['v1/Service', service],
  ['v1/PersistentVolumeClaim', persistentVolumeClaim],
]);

export type Hook = (request: Request, now: Clock) => Fields;

function asPatch(patch: Patch): Fields {
  if (patch.length === 0) return {};
  return { patch: Buffer.from(stringifyJson(patch)).toString('base64'), patchType: 'JSONPatch' };
}

function answering(hooks: Hooks, operation: string): Hook | undefined {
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
      return patchFor && ((request, now) => asPatch(patchFor(request, now)));
    }
    default:
      return undefined;
  }
}

/** The hook that gives the fields of this request's response. Throws for a pair that is not registered. */
export function hookFor({ kind: { group, version, kind }, operation }: Request): Hook {
  const name = group ? `${group}/${version}/${kind}` : `${version}/${kind}`;
  const hooks = HOOKS_BY_KIND.get(name);
  const hook = hooks && answering(hooks, operation);
  if (hook) return hook;
  throw new ApiError(400, `edgegroups has no ${shorten(operation, 100)} hook for ${shorten(name, 200)}`);
}
