import type { Client } from '../../kube/client.js';
import { resourcesIn, type ApiResource } from '../../kube/discovery.js';
import { CLUSTER_ROLES as CLUSTER_ROLE_OBJECTS } from '../../kube/resources.js';
import { noSuchPath } from '../refusals.js';
import { isBuiltInRole } from '../view/objects.js';
import { BUILT_IN_LABEL, CLUSTER_ROLES } from '../view/view.js';
import type { Target } from '../wire/call.js';
import { BriefCache } from './brief-cache.js';

/** What a host serves, as far as translation depends on it. */
export class Discovery {
  readonly #versions = new BriefCache<ApiResource[]>(5000);
  readonly #roles = new BriefCache<ReadonlySet<string>>(300_000);

  constructor(private readonly client: Client) {}

  async resourceOf({ apiVersion, plural }: Target): Promise<ApiResource> {
    const find = async (): Promise<ApiResource | undefined> =>
      (await this.#versions.get(apiVersion, () => resourcesIn(this.client, apiVersion))).find(
        ({ name }) => name === plural,
      );
    const known = await find();
    if (known) return known;
    // Its CRD may be a moment old.
    this.#versions.forget(apiVersion);
    const fresh = await find();
    if (!fresh) throw noSuchPath();
    return fresh;
  }

  builtInRoles(): Promise<ReadonlySet<string>> {
    return this.#roles.get('', async () => {
      const roles = await this.client.list(CLUSTER_ROLE_OBJECTS, { labelSelector: BUILT_IN_LABEL });
      const builtIn = roles.filter(({ metadata }) => isBuiltInRole(CLUSTER_ROLES, metadata));
      return new Set(builtIn.map(({ metadata }) => metadata.name));
    });
  }
}
