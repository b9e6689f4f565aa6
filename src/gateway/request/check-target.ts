// The checks on a request's path that keep it inside its group.
import { forbidden, GatewayError, noSuchPath, notFound } from '../errors.js';
import { CLUSTER_ROLES_NAME, NODE_METRICS_NAME } from '../translate/view.js';
import { APPLY_TYPE } from '../wire/bodies.js';
import { readCurrent } from './call-host.js';
import type { ResourceRequest } from './context.js';
import { hasNamespace, isNeverPropagated, STANDARD_NAMESPACES } from './membership.js';
import { toGroupOrThrow } from './translate-response.js';

async function checkNamespace(request: ResourceRequest, namespace: string): Promise<void> {
  const { verb } = request.info;
  // A list or a watch may start before its namespace exists. It checks each object instead.
  if (verb === 'list' || verb === 'watch') return;
  const mayCreate =
    verb === 'create' ||
    (verb === 'patch' && request.incoming.headers['content-type']?.startsWith(APPLY_TYPE));
  if (await hasNamespace(request, namespace, mayCreate && isNeverPropagated(namespace))) return;
  const blamesNamespace = mayCreate || verb === 'deletecollection';
  throw notFound(blamesNamespace ? { resource: 'namespaces', name: namespace } : request.target);
}

async function checkNodeName({ hostState, view, target }: ResourceRequest, name: string): Promise<void> {
  // Any other response is the Node itself, whose labels are checked when it is translated.
  if (view.resource !== NODE_METRICS_NAME && target.subresource !== 'proxy') return;
  // A proxy's name is `node`, `node:port` or `scheme:node:port`.
  const parts = name.split(':');
  const [node = ''] = parts.length === 3 ? parts.slice(1) : parts;
  if (!(await hostState.isMember(view.group, node))) throw notFound(target);
}

async function checkClusterScoped(request: ResourceRequest, name: string): Promise<void> {
  const { view, info, target } = request;
  switch (view.scope) {
    case 'namespaced':
      throw noSuchPath();
    case 'namespace':
      if (info.verb !== 'delete' && STANDARD_NAMESPACES.has(name)) await hasNamespace(request, name, true);
      return;
    case 'renamed':
      if (view.resource === CLUSTER_ROLES_NAME && info.verb !== 'get' && view.builtInRoles?.has(name))
        throw forbidden(`the ClusterRole "${name}" is the host's own, and cannot be changed through a group`);
      return;
    case 'shared':
      if (target.subresource !== undefined) toGroupOrThrow(request, await readCurrent(request));
      return;
    case 'node':
      return checkNodeName(request, name);
  }
}

/** Throws unless the path names something in the group. Creates a standard namespace when it is first needed. */
export async function checkTarget(request: ResourceRequest): Promise<void> {
  const { target, view, info } = request;
  if (target.namespace !== undefined) await checkNamespace(request, target.namespace);
  else if (target.name !== undefined) await checkClusterScoped(request, target.name);
  else if (view.scope === 'namespaced' && info.verb === 'create')
    throw new GatewayError(405, `${view.resource} are created in a namespace`);
}
