import { valueAt } from '../../util/json-path.js';
import { Refusal } from '../refusals.js';
import { jsonPayload } from '../wire/bodies.js';
import { BriefCache } from './brief-cache.js';
import { objectIn, type Answer, type Caller } from './caller.js';

/** The spec of a SelfSubjectAccessReview, in the host's names. */
export type Question =
  | { resourceAttributes: Record<string, string | undefined> }
  | { nonResourceAttributes: { verb: 'get'; path: string } };

const REVIEWS = '/apis/authorization.k8s.io/v1/selfsubjectaccessreviews';
const ANYTHING: Question = { nonResourceAttributes: { verb: 'get', path: '/api' } };
// So long can a revoked right still be used for what is served from memory.
const VERDICT_MS = 2000;

export function isGranted(review: Answer): boolean {
  return valueAt(objectIn(review), ['status', 'allowed']) === true;
}

/** Asks the host what a caller may do, with that caller's own credentials. */
export class Access {
  readonly #verdicts = new BriefCache<boolean>(VERDICT_MS, (allowed) => allowed);

  /** Throws the host's refusal if it does not know the token, or forbids the impersonation. */
  allows(caller: Caller, spec: Question): Promise<boolean> {
    return this.#verdicts.get(caller.key + JSON.stringify(spec), async () => {
      const payload = jsonPayload({
        apiVersion: 'authorization.k8s.io/v1',
        kind: 'SelfSubjectAccessReview',
        spec,
      });
      return isGranted(await caller.send({ method: 'POST', path: REVIEWS, payload, isShared: true }));
    });
  }

  async authenticate(caller: Caller): Promise<void> {
    await this.allows(caller, ANYTHING);
  }

  async require(caller: Caller, spec: Question, action: string): Promise<void> {
    if (await this.allows(caller, spec)) return;
    const [user] = caller.identity['impersonate-user'] ?? [];
    throw new Refusal(
      403,
      `forbidden: the host does not allow ${user ? `"${user}"` : 'this user'} to ${action}`,
    );
  }
}
