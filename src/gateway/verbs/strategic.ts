// A strategic merge patch. Only the host knows how a kind's lists merge, so it tries the patch first.
import { isDeepStrictEqual } from 'node:util';
import { TOLERATIONS_ANNOTATION } from '../../api/labels.js';
import { withMetadata, withMetadataEntry, type ApiObject } from '../../kube/objects.js';
import { asArray, EACH, isJsonObject, updateObjectAt, valueAt } from '../../util/json-path.js';
import type { Exchange } from '../exchange.js';
import { objectIn } from '../host/caller.js';
import { Refusal } from '../refusals.js';
import { withFreePorts } from '../view/node-ports.js';
import { checkSameGroups, withHostIdentity } from '../view/objects.js';
import { keptPin } from '../view/pinning.js';
import { podSpecPaths } from '../view/pod-specs.js';
import { towardsHost, withReferences } from '../view/references.js';
import type { Body, Payload } from '../wire/bodies.js';
import { mergePatched } from '../wire/patches.js';
import { asDryRun } from '../wire/query.js';
import { aroundTakenPorts } from './placing.js';

export interface Patched {
  /** The group's sight of the object with the patch applied. */
  result: unknown;
  /** A patch that is known to give the host exactly this object, if there is one. */
  patchFor?: (object: ApiObject) => Payload | undefined;
}

function patchToHost(exchange: Exchange, given: ApiObject, current: ApiObject): ApiObject {
  const { view } = exchange;
  let patch = exchange.withHostAddress(withReferences(given, view, towardsHost(view, current)));
  // A list of tolerations replaces the host's whole.
  for (const path of podSpecPaths(view.resource, current)) {
    const added = keptPin(view, current, path)?.tolerations ?? [];
    patch = updateObjectAt(patch, path, (spec) =>
      'tolerations' in spec ? { ...spec, tolerations: [...asArray(spec.tolerations), ...added] } : spec,
    );
  }
  const marks = view.scope === 'shared' && { labels: undefined, annotations: undefined };
  return withMetadata(patch, { ...marks, resourceVersion: current.metadata.resourceVersion });
}

/** The group's sight of a trial, from which the patch may have removed marks that the group does not see. */
function trialToGroup(exchange: Exchange, trial: ApiObject, given: ApiObject, current: ApiObject): ApiObject {
  const { view, target } = exchange;
  const pins = current.metadata.annotations?.[TOLERATIONS_ANNOTATION];
  const named = withMetadata(trial, { name: target.name, namespace: target.namespace });
  const seen = exchange.sightOf(
    withHostIdentity(withMetadataEntry(named, 'annotations', TOLERATIONS_ANNOTATION, pins), view),
  );
  const { labels, annotations } = mergePatched(
    exchange.sightOf(current).metadata,
    given.metadata,
  ) as ApiObject['metadata'];
  return withMetadata(seen, {
    ...(view.scope === 'shared' && { labels, annotations }),
    resourceVersion: given.metadata.resourceVersion,
    managedFields: current.metadata.managedFields,
  });
}

/** Puts back the node ports that a patch asked for, so that they are recorded as taken. */
function withAskedPorts(service: ApiObject, patch: ApiObject): ApiObject {
  const asked = asArray(valueAt(patch, ['spec', 'ports'])).filter(isJsonObject);
  return updateObjectAt(service, ['spec', 'ports', EACH], (port) => {
    const nodePort = asked.find((it) => it.port === port.port)?.nodePort;
    return nodePort ? { ...port, nodePort } : port;
  });
}

export async function strategicallyPatched(
  exchange: Exchange,
  { value, encode }: Body,
  current: ApiObject,
  taken: Set<number>,
): Promise<Patched> {
  if (!isJsonObject(value)) throw new Refusal(400, 'a strategic merge patch must be an object');
  const given = { ...value, metadata: isJsonObject(value.metadata) ? value.metadata : {} };
  const patch = patchToHost(exchange, given, current);
  const payload = (): Payload => encode(taken.size > 0 ? withFreePorts(patch, taken, current) : patch);
  const query = asDryRun(exchange.visit.call.query);
  const trial = objectIn(await aroundTakenPorts(taken, () => exchange.send(payload(), { query })));
  if (exchange.view.scope === 'node') checkSameGroups(trial.metadata, current.metadata);
  const seen = trialToGroup(exchange, trial, given, current);
  const comparable = (object: ApiObject): ApiObject => withMetadata(object, { managedFields: undefined });
  return {
    result: taken.size > 0 ? withAskedPorts(seen, given) : seen,
    // Better than the trial itself, which holds made-up values such as a Service's address.
    patchFor: (object) => (isDeepStrictEqual(comparable(object), comparable(trial)) ? payload() : undefined),
  };
}
