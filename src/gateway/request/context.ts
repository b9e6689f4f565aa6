// What is known about a request. It is plain data: the steps that use it are in the files beside this one.
import type { IncomingMessage, ServerResponse } from 'node:http';
import { hostNamespaceOf } from '../../api/names.js';
import type { NodeGroup } from '../../api/node-group.js';
import type { Fleet } from '../../fleet/fleet.js';
import type { Address } from '../../kube/resources.js';
import type { Caller } from '../host/caller.js';
import type { HostState } from '../host/host-state.js';
import type { Metrics } from '../metrics.js';
import { hostNameOf, ROLE_BINDINGS_NAME, scopeOf, VOLUMES_NAME, type View } from '../translate/view.js';
import { JSON_TYPE } from '../wire/bodies.js';
import type { RequestInfo, Target } from '../wire/request-info.js';

/** A request to a group that this replica serves, with the caller's credentials. The host verifies those. */
export interface AuthenticatedRequest {
  incoming: IncomingMessage;
  response: ServerResponse;
  info: RequestInfo;
  isUpgrade: boolean;
  group: NodeGroup;
  caller: Caller;
  hostState: HostState;
  fleet: Fleet;
  /** The namespace in Karmada that holds the receipts. */
  karmadaNamespace: string;
  metrics: Metrics;
  /** Registers a function that ends this request's stream, for when the group is deleted or the replica stops. */
  registerStream: (end: () => void) => void;
}

/** A request for a Kubernetes resource. */
export interface ResourceRequest extends AuthenticatedRequest {
  /** What the path names, in the group's names. */
  target: Target;
  view: View;
  /** The target's namespace and name on the host. */
  address: Address;
  /** The Accept header for the host. It lists only JSON types, since clients that prefer protobuf accept JSON too. */
  accept: string;
  wantsTableOrMetadata: boolean;
}

async function viewOf(
  { hostState, group, fleet, info }: AuthenticatedRequest,
  target: Target,
): Promise<View> {
  const { resource } = target;
  const { discovery, namespaces, host } = hostState;
  const scope =
    target.namespace === undefined ? scopeOf(resource, await discovery.resourceOf(target)) : 'namespaced';
  const refersToRoles =
    scope === 'renamed' || (resource === ROLE_BINDINGS_NAME && info.verb !== 'list' && info.verb !== 'watch');
  const impersonatorSecret = fleet.clusters.get(host.name)?.spec.impersonatorSecretRef;
  return {
    host: host.name,
    group: info.group,
    resource,
    scope,
    // A volume outlives its namespace. All other objects are deleted with theirs.
    plainNameOf: resource === VOLUMES_NAME ? namespaces.livePlainNameOf : namespaces.plainNameOf,
    builtInRoles: refersToRoles ? await discovery.builtInRoles() : undefined,
    // In Pull mode, karmada-agent creates an impersonator of its own inside the group.
    impersonatorNamespace: group.spec.syncMode === 'Pull' ? undefined : impersonatorSecret?.namespace,
  };
}

function hostAddressOf({ namespace, name, subresource }: Target, view: View): Address {
  return {
    namespace: namespace && hostNamespaceOf(view.group, namespace),
    name: name && hostNameOf(view, name),
    subresource,
  };
}

function canTranslate(mediaType: string, { resource }: View): boolean {
  // A volume's metadata does not show which group it belongs to.
  if (resource === VOLUMES_NAME && mediaType.includes('PartialObjectMetadata')) return false;
  return mediaType.trim().startsWith(JSON_TYPE);
}

export async function toResourceRequest(
  request: AuthenticatedRequest,
  target: Target,
): Promise<ResourceRequest> {
  const view = await viewOf(request, target);
  const mediaTypes = request.incoming.headers.accept?.split(',').filter((it) => canTranslate(it, view)) ?? [];
  return {
    ...request,
    target,
    view,
    address: hostAddressOf(target, view),
    accept: mediaTypes.join(',') || JSON_TYPE,
    wantsTableOrMetadata: mediaTypes[0]?.includes('as=') === true,
  };
}

/** The same request, for one object of its collection. */
export function forObject(request: ResourceRequest, name: string): ResourceRequest {
  const target = { ...request.target, name };
  return { ...request, target, address: hostAddressOf(target, request.view) };
}
