// Optimistic concurrency: checking a write's resourceVersion, and retrying after a conflict.
import { isDeepStrictEqual } from 'node:util';
import { hasCode } from '../../kube/errors.js';
import { withMetadata, type ApiObject, type Metadata } from '../../kube/objects.js';
import { nameSelector } from '../../kube/selector-text.js';
import type { List } from '../../kube/types.js';
import { backoffMs, sleep } from '../../util/waiting.js';
import { HostError, versionConflict } from '../errors.js';
import { hostPathOf } from '../request/call-host.js';
import type { ResourceRequest } from '../request/context.js';
import { toGroup } from '../translate/objects.js';

const MAX_ATTEMPTS = 8;

/** Retries a read and a write while the object changes between the two. A conflict of field managers is not retried. */
export async function retryOnConflict<T>(attempt: () => Promise<T>): Promise<T> {
  for (let failures = 0; ; failures++) {
    try {
      return await attempt();
    } catch (error) {
      const isRace =
        error instanceof HostError && error.code === 409 && !error.status.details?.causes?.length;
      if (!isRace || failures + 1 >= MAX_ATTEMPTS) throw error;
      await sleep(backoffMs(failures) / 50);
    }
  }
}

/** Whether the object looked the same to the group at an older version. Other groups' claims change the version too. */
async function wasUnchangedAt(
  request: ResourceRequest,
  current: ApiObject,
  version: string,
): Promise<boolean> {
  const query = {
    fieldSelector: nameSelector(request.address.name ?? ''),
    resourceVersion: version,
    resourceVersionMatch: 'Exact',
  };
  const comparable = (object: ApiObject | undefined): unknown => {
    const projected =
      object && toGroup({ apiVersion: current.apiVersion, kind: current.kind, ...object }, request.view);
    return projected && withMetadata(projected, { resourceVersion: undefined, managedFields: undefined });
  };
  try {
    const { items } = await request.hostState.host.client.json<List<ApiObject>>({
      path: hostPathOf(request, {}),
      query,
    });
    return isDeepStrictEqual(comparable(items[0]), comparable(current));
  } catch (error) {
    if (hasCode(error, 400, 410, 422)) return false;
    throw error;
  }
}

export async function checkVersion(
  request: ResourceRequest,
  current: ApiObject,
  { resourceVersion }: Metadata,
): Promise<void> {
  if (resourceVersion === undefined || resourceVersion === current.metadata.resourceVersion) return;
  const isOlder = Number(resourceVersion) < Number(current.metadata.resourceVersion);
  if (request.view.scope === 'shared' && isOlder && (await wasUnchangedAt(request, current, resourceVersion)))
    return;
  throw versionConflict(request.target);
}
