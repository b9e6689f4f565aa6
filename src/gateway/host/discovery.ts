import type { Client } from '../../kube/client.js';
import { resourcesIn, type ApiResource } from '../../kube/discovery.js';
import { CLUSTER_ROLES } from '../../kube/resources.js';
import { noSuchPath } from '../errors.js';
import { isBuiltInRole } from '../translate/objects.js';
import { BOOTSTRAPPING_LABEL, CLUSTER_ROLES_NAME } from '../translate/view.js';
import type { Target } from '../wire/request-info.js';
import { PromiseCache } from './promise-cache.js';

/** Caches what translation needs to know about a host: its API resources and its built-in ClusterRoles. */
export class Discovery {
  readonly #versions = new PromiseCache<ApiResource[]>(5000);
  readonly #roles = new PromiseCache<ReadonlySet<string>>(300_000);

  constructor(private readonly client: Client) {}

  async resourceOf({ apiVersion, plural }: Target): Promise<ApiResource> {
    const find = async (): Promise<ApiResource | undefined> =>
      (await this.#versions.get(apiVersion, () => resourcesIn(this.client, apiVersion))).find(
        ({ name }) => name === plural,
      );
    const known = await find();
    if (known) return known;
    // The resource's CRD may have been created after the cache was filled.
    this.#versions.delete(apiVersion);
    const fresh = await find();
    if (!fresh) throw noSuchPath();
    return fresh;
  }

  builtInRoles(): Promise<ReadonlySet<string>> {
    return this.#roles.get('', async () => {
      const roles = await this.client.list(CLUSTER_ROLES, { labelSelector: BOOTSTRAPPING_LABEL });
      const builtIn = roles.filter(({ metadata }) => isBuiltInRole(CLUSTER_ROLES_NAME, metadata));
      return new Set(builtIn.map(({ metadata }) => metadata.name));
    });
  }
}
