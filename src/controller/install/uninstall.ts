// Removes from Karmada everything that would do harm without a running installation. Groups, their Clusters and their
// workloads stay, so a new installation continues where this one stopped.
import { GROUP_FINALIZER, GROUP_LABEL, HOST_FINALIZER, HOST_LABEL, SET_FINALIZER } from '../../api/labels.js';
import { NODE_GROUP_SETS } from '../../api/node-group-set.js';
import { NODE_GROUPS } from '../../api/node-group.js';
import { ignoreNotFound, type Client } from '../../kube/client.js';
import { hasCode } from '../../kube/errors.js';
import { HOOKED_KINDS } from '../../kube/kinds.js';
import { LEASES, STEP_DOWN_MS, UNINSTALLED_HOLDER } from '../../kube/leader-election.js';
import { hasFinalizer } from '../../kube/objects.js';
import { CLUSTERS, SERVICES, type Resource } from '../../kube/resources.js';
import { parseLabelSelector } from '../../kube/selector-text.js';
import { labelOf, meetsAll } from '../../kube/selectors.js';
import type { Condition, KubeObject } from '../../kube/types.js';
import { sleep } from '../../util/waiting.js';
import { removeManaged, setFinalizer } from '../writes.js';
import { HOOK_CONFIGURATIONS, installationName, isOurHookConfiguration } from './install.js';

export interface UninstallSettings {
  namespace: string;
  hosts?: string;
  localHost?: string;
}

type Template = KubeObject & { status?: { conditions?: Condition[] } };

const OUR_CONDITIONS = ['GroupsReady', 'GroupAddresses'];

/** Changes each object that matches, retrying on conflict with a fresh read. Returns how many matched. */
async function updateMatching<T extends KubeObject>(
  karmada: Client,
  resource: Resource<T>,
  matches: (object: T) => boolean,
  change: (object: T) => Promise<unknown>,
): Promise<number> {
  async function attempt(object: T | undefined): Promise<void> {
    if (!object || !matches(object)) return;
    await ignoreNotFound(change(object)).catch(async (error: unknown) => {
      if (!hasCode(error, 409)) throw error;
      await attempt(await karmada.find(resource, object.metadata));
    });
  }
  const objects = ((await ignoreNotFound(karmada.list(resource))) ?? []).filter(matches);
  for (const object of objects) await attempt(object);
  return objects.length;
}

async function clearMergedStatuses(karmada: Client): Promise<number> {
  const isMerged = ({ status }: Template): boolean =>
    status?.conditions?.some(({ type }) => OUR_CONDITIONS.includes(type)) === true;
  let count = 0;
  for (const { resource, hooks: { conditions: merged = [], fields = [] } = {} } of HOOKED_KINDS) {
    count += await updateMatching<Template>(karmada, resource, isMerged, ({ metadata, status }) => {
      const conditions = status?.conditions?.filter(
        ({ type }) => ![...OUR_CONDITIONS, ...merged].includes(type),
      );
      const patch = {
        metadata: { resourceVersion: metadata.resourceVersion },
        status: { ...Object.fromEntries(fields.map((field) => [field, null])), conditions },
      };
      return karmada.patch(resource, { ...metadata, subresource: 'status' }, patch);
    });
  }
  return count;
}

async function removeFinalizers(
  karmada: Client,
  isOurs: (host: string, syncMode?: string) => boolean,
): Promise<number> {
  const removeFrom = <T extends KubeObject>(
    resource: Resource<T>,
    finalizer: string,
    belongsToUs: (it: T) => boolean,
  ): Promise<number> =>
    updateMatching(
      karmada,
      resource,
      (it) => hasFinalizer(it, finalizer) && belongsToUs(it),
      (it) => setFinalizer(karmada, resource, it, { finalizer, present: false }),
    );
  return (
    (await removeFrom(NODE_GROUP_SETS, SET_FINALIZER, ({ spec }) =>
      isOurs(spec.cluster, spec.template?.spec?.syncMode),
    )) +
    (await removeFrom(NODE_GROUPS, GROUP_FINALIZER, ({ spec }) => isOurs(spec.cluster, spec.syncMode))) +
    (await removeFrom(CLUSTERS, HOST_FINALIZER, ({ metadata, spec }) => isOurs(metadata.name, spec.syncMode)))
  );
}

export async function uninstall(
  karmada: Client,
  options: UninstallSettings,
  report: (step: string) => void,
): Promise<void> {
  const { namespace, hosts = '', localHost } = options;
  const name = installationName(options);
  await karmada.remove(HOOK_CONFIGURATIONS, { name });
  report('unregistered the hooks');

  if (
    await ignoreNotFound(
      karmada.patch(LEASES, { namespace, name }, { spec: { holderIdentity: UNINSTALLED_HOLDER } }),
    )
  ) {
    await sleep(STEP_DOWN_MS);
    // A replica that became the leader at the same moment may have registered the hooks again.
    await karmada.remove(HOOK_CONFIGURATIONS, { name });
    report('stopped the controller');
  }

  const selector = parseLabelSelector(hosts);
  const labels = new Map(
    (await karmada.list(CLUSTERS)).map(({ metadata }) => [metadata.name, metadata.labels]),
  );
  const isOurs = (host: string, syncMode = 'Push'): boolean =>
    localHost === undefined
      ? syncMode === 'Push' && meetsAll(labels.get(host), selector)
      : host === localHost;
  report(`removed ${await removeFinalizers(karmada, isOurs)} finalizers`);
  if (localHost !== undefined) return;

  // The hosts' estimator Services would hide a stock estimator for the same cluster.
  for (const service of await karmada.list(SERVICES, {
    namespace,
    labelSelector: `${HOST_LABEL},!${GROUP_LABEL}`,
  })) {
    if (isOurs(labelOf(service.metadata.labels, HOST_LABEL) ?? ''))
      await removeManaged(karmada, SERVICES, service);
  }
  if (!(await karmada.list(HOOK_CONFIGURATIONS)).some(isOurHookConfiguration)) {
    report(`cleared the merged conditions of ${await clearMergedStatuses(karmada)} objects`);
  }
}
