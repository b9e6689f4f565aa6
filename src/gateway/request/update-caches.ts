// Records the host's responses in the caches. The watches lag, and a caller's next request must see its own write.
import { TOLERATIONS_ANNOTATION } from '../../api/labels.js';
import type { ApiObject } from '../../kube/objects.js';
import { keyOf } from '../../kube/resources.js';
import { labelOf } from '../../kube/selectors.js';
import { isJsonObject } from '../../util/json-path.js';
import { PLAIN_RESOURCES } from '../translate/pod-specs.js';
import type { ResourceRequest } from './context.js';

function mayHavePins({ target, view }: ResourceRequest): boolean {
  return (
    target.subresource === undefined && view.scope === 'namespaced' && !PLAIN_RESOURCES.has(view.resource)
  );
}

export function updateCaches(request: ResourceRequest, { metadata }: ApiObject): void {
  const { hostState, info, target, view } = request;
  if (!isJsonObject(metadata) || info.query.has('dryRun')) return;
  const { name, namespace, resourceVersion, annotations } = metadata;
  if (!name || !resourceVersion) return;
  const version = Number(resourceVersion);
  if (view.scope === 'namespace') hostState.namespaces.record({ metadata: { ...metadata, name } });
  if (mayHavePins(request)) {
    const pins = labelOf(annotations, TOLERATIONS_ANNOTATION);
    hostState.recordPins(target, keyOf({ namespace, name }), { version, pins });
  }
  if (info.verb !== 'get') hostState.runningCache(target)?.recordWrite(version);
}

export function recordDeletion({ hostState, target, address }: ResourceRequest, name = ''): void {
  hostState.runningCache(target)?.recordDeletion(keyOf({ namespace: address.namespace, name }));
}
