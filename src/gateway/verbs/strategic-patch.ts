// Strategic merge patches. Only the host knows how a kind's lists merge, so the patch is first sent as a dry run.
import { isDeepStrictEqual } from 'node:util';
import { TOLERATIONS_ANNOTATION } from '../../api/labels.js';
import { withMetadata, withMetadataEntry, type ApiObject } from '../../kube/objects.js';
import { asArray, EACH, isJsonObject, updateObjectAt, valueAt } from '../../util/json-path.js';
import { badRequest } from '../errors.js';
import { objectIn } from '../host/caller.js';
import { callHost } from '../request/call-host.js';
import type { ResourceRequest } from '../request/context.js';
import { toGroupOrThrow } from '../request/translate-response.js';
import { withFreePorts } from '../translate/node-ports.js';
import { checkSameGroups, withHostAddress, withHostIdentity } from '../translate/objects.js';
import { existingPin } from '../translate/pinning.js';
import { podSpecPaths } from '../translate/pod-specs.js';
import { renameReferences, renamerToHost } from '../translate/references.js';
import type { Body, Payload } from '../wire/bodies.js';
import { applyMergePatch } from '../wire/patches.js';
import { asDryRun } from '../wire/query.js';
import { retryWithoutTakenPorts } from './write-object.js';

export interface PatchResult {
  /** The patched object, as the group sees it. */
  result: unknown;
  /** Returns a patch that is known to produce exactly this object on the host, if there is one. */
  patchFor?: (object: ApiObject) => Payload | undefined;
}

function patchToHost(request: ResourceRequest, given: ApiObject, current: ApiObject): ApiObject {
  const { view } = request;
  const renamed = renameReferences(given, view, renamerToHost(view, current));
  let patch = withHostAddress(renamed, request.target, request.address);
  // A patch replaces the whole list of tolerations, so it must repeat those of the pin.
  for (const path of podSpecPaths(view.resource, current)) {
    const added = existingPin(view, current, path)?.tolerations ?? [];
    patch = updateObjectAt(patch, path, (spec) =>
      'tolerations' in spec ? { ...spec, tolerations: [...asArray(spec.tolerations), ...added] } : spec,
    );
  }
  const cleared = view.scope === 'shared' && { labels: undefined, annotations: undefined };
  return withMetadata(patch, { ...cleared, resourceVersion: current.metadata.resourceVersion });
}

/** Translates a dry run's result, after putting back any hidden label or annotation that the patch removed. */
function dryRunToGroup(
  request: ResourceRequest,
  dryRun: ApiObject,
  given: ApiObject,
  current: ApiObject,
): ApiObject {
  const { view, target } = request;
  const pins = current.metadata.annotations?.[TOLERATIONS_ANNOTATION];
  const named = withMetadata(dryRun, { name: target.name, namespace: target.namespace });
  const projected = toGroupOrThrow(
    request,
    withHostIdentity(withMetadataEntry(named, 'annotations', TOLERATIONS_ANNOTATION, pins), view),
  );
  const { labels, annotations } = applyMergePatch(
    toGroupOrThrow(request, current).metadata,
    given.metadata,
  ) as ApiObject['metadata'];
  return withMetadata(projected, {
    ...(view.scope === 'shared' && { labels, annotations }),
    resourceVersion: given.metadata.resourceVersion,
    managedFields: current.metadata.managedFields,
  });
}

/** Restores the node ports that the patch requested, so that they are recorded as taken. */
function withRequestedPorts(service: ApiObject, patch: ApiObject): ApiObject {
  const requested = asArray(valueAt(patch, ['spec', 'ports'])).filter(isJsonObject);
  return updateObjectAt(service, ['spec', 'ports', EACH], (port) => {
    const nodePort = requested.find((it) => it.port === port.port)?.nodePort;
    return nodePort ? { ...port, nodePort } : port;
  });
}

export async function applyStrategicPatch(
  request: ResourceRequest,
  { value, encode }: Body,
  current: ApiObject,
  taken: Set<number>,
): Promise<PatchResult> {
  if (!isJsonObject(value)) throw badRequest('a strategic merge patch must be an object');
  const given = { ...value, metadata: isJsonObject(value.metadata) ? value.metadata : {} };
  const patch = patchToHost(request, given, current);
  const payload = (): Payload => encode(taken.size > 0 ? withFreePorts(patch, taken, current) : patch);
  const query = asDryRun(request.info.query);
  const dryRun = objectIn(await retryWithoutTakenPorts(taken, () => callHost(request, payload(), { query })));
  if (request.view.scope === 'node') checkSameGroups(dryRun.metadata, current.metadata);
  const projected = dryRunToGroup(request, dryRun, given, current);
  const comparable = (object: ApiObject): ApiObject => withMetadata(object, { managedFields: undefined });
  return {
    result: taken.size > 0 ? withRequestedPorts(projected, given) : projected,
    // The patch is safer to send than the dry run's result, which has made-up values such as a Service's address.
    patchFor: (object) => (isDeepStrictEqual(comparable(object), comparable(dryRun)) ? payload() : undefined),
  };
}
