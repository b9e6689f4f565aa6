// Idempotent writes: they send nothing if the object is up to date, and never touch an object that is not ours.
import isMatch from 'lodash/isMatch.js';
import { WRITTEN_ANNOTATION } from '../api/labels.js';
import { shortHash } from '../api/names.js';
import type { Client } from '../kube/client.js';
import { hasCode, type ApiError } from '../kube/errors.js';
import { hasFinalizer, isTerminating } from '../kube/objects.js';
import { keyOf, type Resource } from '../kube/resources.js';
import { labelOf } from '../kube/selectors.js';
import type { KubeObject } from '../kube/types.js';
import { stringifyJson } from '../util/json.js';
import { CRDS } from './install/install.js';
import { NotReadyError } from './ready-condition.js';

/** Whether createOrUpdate wrote the object. */
export function isManaged(object: KubeObject | undefined): boolean {
  return labelOf(object?.metadata.annotations, WRITTEN_ANNOTATION) !== undefined;
}

/** Whether an API server rejected a write, so that an immediate retry would fail too. */
export function isRefusal(error: unknown): error is ApiError {
  return hasCode(error, 400, 403, 422);
}

/** Creates or replaces an object unless it is up to date. Returns whether it wrote. */
export async function createOrUpdate<T extends KubeObject>(
  client: Client,
  resource: Resource<T>,
  wanted: T,
  actual: T | undefined,
): Promise<boolean> {
  if (actual && !isManaged(actual))
    throw new NotReadyError(
      'NameTaken',
      `the ${resource.kind} ${keyOf(actual.metadata)} belongs to somebody else`,
    );
  const written = { [WRITTEN_ANNOTATION]: shortHash(stringifyJson(wanted)) };
  const metadata = {
    ...actual?.metadata,
    ...wanted.metadata,
    labels: { ...actual?.metadata.labels, ...wanted.metadata.labels },
    annotations: { ...actual?.metadata.annotations, ...wanted.metadata.annotations, ...written },
  };
  const next = { ...wanted, metadata };
  if (actual && isMatch(actual, next)) return false;
  await (actual ? client.update(resource, next) : client.create(resource, next));
  return true;
}

export async function removeManaged<T extends KubeObject>(
  client: Client,
  resource: Resource<T>,
  actual: T | undefined,
): Promise<void> {
  if (actual && isManaged(actual)) await client.remove(resource, actual.metadata);
}

/** Adds or removes a finalizer, and returns the updated object. */
export async function setFinalizer<T extends KubeObject>(
  client: Client,
  resource: Resource<T>,
  object: T,
  { finalizer, present }: { finalizer: string; present: boolean },
): Promise<T> {
  if (hasFinalizer(object, finalizer) === present) return object;
  const { namespace, name, resourceVersion, finalizers: before = [] } = object.metadata;
  const finalizers = present ? [...before, finalizer] : before.filter((it) => it !== finalizer);
  return client.patch(resource, { namespace, name }, { metadata: { resourceVersion, finalizers } });
}

/** Whether objects of this kind are being deleted only because their CRD is. */
export async function isCrdBeingDeleted(
  karmada: Client,
  { apiVersion, plural }: Resource<unknown>,
): Promise<boolean> {
  const crd = await karmada.find(CRDS, { name: `${plural}.${apiVersion.split('/')[0] ?? ''}` });
  return !crd || isTerminating(crd);
}
