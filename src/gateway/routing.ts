// From a request for a resource to the verb that serves it, by way of the checks that keep it inside its group.
import { hasCode } from '../kube/errors.js';
import { Exchange, type Visit } from './exchange.js';
import type { Answer } from './host/caller.js';
import { HostRefusal, noSuchPath, notFound, Refusal } from './refusals.js';
import { get } from './verbs/get.js';
import { list } from './verbs/list.js';
import { patch } from './verbs/patch.js';
import { hasNamespace, isNeverSent, STANDARD_NAMESPACES } from './verbs/presence.js';
import { remove } from './verbs/remove.js';
import { isStream, stream } from './verbs/stream.js';
import { watch } from './verbs/watch.js';
import { create, update } from './verbs/write.js';
import { CLUSTER_ROLES, NODE_METRICS, ROLE_BINDINGS, scopeOf, VOLUMES, type View } from './view/view.js';
import { APPLY_TYPE } from './wire/bodies.js';
import type { Target, Verb } from './wire/call.js';

const replying = (write: (exchange: Exchange) => Promise<Answer>) => async (exchange: Exchange) =>
  exchange.reply(await write(exchange));

const VERBS: Record<Verb, (exchange: Exchange) => Promise<void>> = {
  get,
  list,
  watch,
  create: replying(create),
  update: replying(update),
  patch: replying(patch),
  delete: remove,
  deletecollection: remove,
};

async function viewOf({ site, group, fleet, call }: Visit, target: Target): Promise<View> {
  const { resource } = target;
  const scope =
    target.namespace === undefined
      ? scopeOf(resource, await site.discovery.resourceOf(target))
      : 'namespaced';
  const namesRoles =
    scope === 'renamed' || (resource === ROLE_BINDINGS && call.verb !== 'list' && call.verb !== 'watch');
  // A karmada-agent makes an impersonator of its own, inside the group.
  const hostsAccount = fleet.clusters.get(site.host.name)?.spec.impersonatorSecretRef?.namespace;
  return {
    host: site.host.name,
    group: call.group,
    resource,
    scope,
    // A volume outlives its namespace, whose other objects go with it.
    plainNameOf: resource === VOLUMES ? site.namespaces.presentNameOf : site.namespaces.plainNameOf,
    builtInRoles: namesRoles ? await site.discovery.builtInRoles() : undefined,
    impersonatorNamespace: group.spec.syncMode === 'Pull' ? undefined : hostsAccount,
  };
}

/**
 * Karmada impersonates its own service accounts by name. The host may have granted that name something, or the
 * group may have, and then the grant is for the account of that name in the group's namespace.
 */
async function asGrantedAccount(exchange: Exchange): Promise<Exchange> {
  const isAllowed = (one: Exchange): Promise<boolean> =>
    one.visit.site.access.allows(one.visit.caller, one.question());
  const namesake = exchange.byGroupsAccount();
  if (!namesake || (await isAllowed(exchange))) return exchange;
  return (await isAllowed(namesake).catch(() => false)) ? namesake : exchange;
}

async function checkNamespace(exchange: Exchange, namespace: string): Promise<void> {
  const { call, request } = exchange.visit;
  const { verb } = call;
  // A list or a watch may come before its namespace, and checks each object.
  if (verb === 'list' || verb === 'watch') return;
  const mayCreate =
    verb === 'create' || (verb === 'patch' && request.headers['content-type']?.startsWith(APPLY_TYPE));
  if (await hasNamespace(exchange, namespace, mayCreate && isNeverSent(namespace))) return;
  throw mayCreate || verb === 'deletecollection' ? notFound('namespaces', namespace) : exchange.notFound();
}

/** A proxy's name is `node`, `node:port` or `scheme:node:port`. */
function nodeIn(name: string): string {
  const parts = name.split(':');
  return parts[parts.length === 3 ? 1 : 0] ?? '';
}

async function checkClusterScoped(exchange: Exchange, name: string): Promise<void> {
  const { view, visit, target } = exchange;
  const { verb } = visit.call;
  if (view.scope === 'namespaced') throw noSuchPath();
  if (view.scope === 'namespace' && verb !== 'delete' && STANDARD_NAMESPACES.has(name))
    await hasNamespace(exchange, name, true);
  if (view.resource === CLUSTER_ROLES && verb !== 'get' && view.builtInRoles?.has(name))
    throw new Refusal(
      403,
      `the ClusterRole "${name}" is the host's own, and cannot be changed through a group`,
    );
  if (view.scope === 'shared' && target.subresource !== undefined)
    exchange.sightOf(await exchange.readCurrent());
  // These answers do not tell whose the node is.
  const isUnmarked =
    view.resource === NODE_METRICS || (view.scope === 'node' && target.subresource === 'proxy');
  if (isUnmarked && !(await visit.site.isMember(view.group, nodeIn(name)))) throw exchange.notFound();
}

async function dispatch(exchange: Exchange, isUpgrade: boolean): Promise<void> {
  const { target, view, visit } = exchange;
  const { verb } = visit.call;
  if (target.namespace !== undefined) await checkNamespace(exchange, target.namespace);
  else if (target.name !== undefined) await checkClusterScoped(exchange, target.name);
  else if (view.scope === 'namespaced' && verb === 'create')
    throw new Refusal(405, `${view.resource} are created in a namespace`);
  if (isStream(target, isUpgrade)) return stream(exchange, isUpgrade);
  if (isUpgrade)
    throw new Refusal(400, 'only exec, attach, port-forward and proxies can upgrade a connection');
  if (target.tail.length > 0) throw noSuchPath();
  if (target.name === undefined && (verb === 'update' || verb === 'patch'))
    throw new Refusal(405, `${verb} needs an object's name`);
  return VERBS[verb](exchange);
}

export async function serveResource(visit: Visit, target: Target, isUpgrade: boolean): Promise<void> {
  const exchange = await asGrantedAccount(new Exchange(visit, target, await viewOf(visit, target)));
  try {
    await dispatch(exchange, isUpgrade);
  } catch (error) {
    if (error instanceof HostRefusal)
      throw new HostRefusal(error.code, error.message, exchange.statusToGroup(error.status));
    // A refusal of ours may tell what exists, so a caller that the host would refuse gets that refusal instead.
    if (error instanceof Refusal && !hasCode(error, 429, 503)) await exchange.authorize();
    throw error;
  }
}
