import { valueAt } from '../../util/json-path.js';
import { forbidden } from '../errors.js';
import { jsonPayload } from '../wire/bodies.js';
import { objectIn, type Caller, type HostResponse } from './caller.js';
import { PromiseCache } from './promise-cache.js';

/** The spec of a SelfSubjectAccessReview, in the host's names. */
export type AccessReviewSpec =
  | { resourceAttributes: Record<string, string | undefined> }
  | { nonResourceAttributes: { verb: 'get'; path: string } };

const REVIEWS = '/apis/authorization.k8s.io/v1/selfsubjectaccessreviews';
const AUTHENTICATION_PROBE: AccessReviewSpec = { nonResourceAttributes: { verb: 'get', path: '/api' } };
// A revoked permission still works for this long on whatever is served from a cache.
const ALLOWED_TTL_MS = 2000;

export function isGranted(review: HostResponse): boolean {
  return valueAt(objectIn(review), ['status', 'allowed']) === true;
}

/** Asks the host what a caller may do, with that caller's own credentials. */
export class AccessReviewer {
  readonly #decisions = new PromiseCache<boolean>(ALLOWED_TTL_MS, (allowed) => allowed);

  /** Throws a HostError if the host rejects the token or forbids the impersonation. */
  allows(caller: Caller, spec: AccessReviewSpec): Promise<boolean> {
    return this.#decisions.get(caller.key + JSON.stringify(spec), async () => {
      const payload = jsonPayload({
        apiVersion: 'authorization.k8s.io/v1',
        kind: 'SelfSubjectAccessReview',
        spec,
      });
      return isGranted(await caller.send({ method: 'POST', path: REVIEWS, payload, isShared: true }));
    });
  }

  async authenticate(caller: Caller): Promise<void> {
    await this.allows(caller, AUTHENTICATION_PROBE);
  }

  async require(caller: Caller, spec: AccessReviewSpec, action: string): Promise<void> {
    if (await this.allows(caller, spec)) return;
    const [user] = caller.identity['impersonate-user'] ?? [];
    throw forbidden(`forbidden: the host does not allow ${user ? `"${user}"` : 'this user'} to ${action}`);
  }
}
