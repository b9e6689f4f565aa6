// Writes that meet another version of their object than they were made for.
import { isDeepStrictEqual } from 'node:util';
import { hasCode } from '../../kube/errors.js';
import { withMetadata, type ApiObject, type Metadata } from '../../kube/objects.js';
import { nameSelector } from '../../kube/selector-text.js';
import type { List } from '../../kube/types.js';
import { backoffMs, sleep } from '../../util/waiting.js';
import type { Exchange } from '../exchange.js';
import { HostRefusal, modifiedSince } from '../refusals.js';
import { toGroup } from '../view/objects.js';

const ATTEMPTS = 8;

/** Runs a read and a write again while the object changes between the two. A conflict of field managers is final. */
export async function againOnConflict<T>(attempt: () => Promise<T>): Promise<T> {
  for (let failures = 0; ; failures++) {
    try {
      return await attempt();
    } catch (error) {
      const isRace =
        error instanceof HostRefusal && error.code === 409 && !error.status.details?.causes?.length;
      if (!isRace || failures + 1 >= ATTEMPTS) throw error;
      await sleep(backoffMs(failures) / 50);
    }
  }
}

/** Whether the group saw the object just the same at an older version: other groups' claims move the version too. */
async function wasSameAt(exchange: Exchange, current: ApiObject, version: string): Promise<boolean> {
  const query = {
    fieldSelector: nameSelector(exchange.address.name ?? ''),
    resourceVersion: version,
    resourceVersionMatch: 'Exact',
  };
  const comparable = (object: ApiObject | undefined): unknown => {
    const seen =
      object && toGroup({ apiVersion: current.apiVersion, kind: current.kind, ...object }, exchange.view);
    return seen && withMetadata(seen, { resourceVersion: undefined, managedFields: undefined });
  };
  try {
    const { items } = await exchange.visit.site.host.client.json<List<ApiObject>>({
      path: exchange.path({}),
      query,
    });
    return isDeepStrictEqual(comparable(items[0]), comparable(current));
  } catch (error) {
    if (hasCode(error, 400, 410, 422)) return false;
    throw error;
  }
}

export async function checkVersion(
  exchange: Exchange,
  current: ApiObject,
  { resourceVersion }: Metadata,
): Promise<void> {
  if (resourceVersion === undefined || resourceVersion === current.metadata.resourceVersion) return;
  const isOlder = Number(resourceVersion) < Number(current.metadata.resourceVersion);
  if (exchange.view.scope === 'shared' && isOlder && (await wasSameAt(exchange, current, resourceVersion)))
    return;
  throw exchange.refusal(modifiedSince);
}
