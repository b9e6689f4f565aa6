// Cluster-scoped objects that all groups share: which groups see one, and with which labels and annotations.
import { CLAIM_LABEL_PREFIX, CLAIMS_ANNOTATION } from '../../api/labels.js';
import { sharedClaimsOf, type SharedClaims } from '../../api/shared-claims.js';
import { MANAGED_LABEL } from '../../kube/karmada/works.js';
import type { ApiObject, Metadata } from '../../kube/objects.js';
import { labelOf } from '../../kube/selectors.js';
import type { Labels } from '../../kube/types.js';
import { valueAt, withField, withoutKeys } from '../../util/json-path.js';
import { groupOfNamespace, type View } from './view.js';

export const isKarmadaKey = (key: string): boolean => /^([^/]+\.)?karmada\.io\//.test(key);
export const isClaimKey = (key: string): boolean =>
  key === CLAIMS_ANNOTATION || key.startsWith(CLAIM_LABEL_PREFIX);

function withLabelsAndAnnotations(metadata: Metadata, labels: Labels, annotations: Labels): Metadata {
  return withField(withField(metadata, 'labels', labels), 'annotations', annotations);
}

export function withoutMetadataKeys(metadata: Metadata, drop: (key: string) => boolean): Metadata {
  return withLabelsAndAnnotations(
    metadata,
    withoutKeys(metadata.labels, drop),
    withoutKeys(metadata.annotations, drop),
  );
}

/** Metadata with only the labels and annotations that are the same for all groups. */
export function commonMetadataOf(metadata: Metadata): Metadata {
  return withoutMetadataKeys(metadata, (key) => isClaimKey(key) || isKarmadaKey(key));
}

/**
 * An object that Karmada sent to the host's own Cluster does not count as the host's. If groups saw it, Karmada would
 * not send it to them.
 */
export function claimsRecordOf(metadata: Metadata): SharedClaims {
  return (
    sharedClaimsOf(metadata) ?? { hostOwned: labelOf(metadata.labels, MANAGED_LABEL) !== 'true', claims: [] }
  );
}

export function isHostOwned({ metadata }: ApiObject): boolean {
  return claimsRecordOf(metadata).hostOwned === true;
}

/** The namespace that a PersistentVolume is bound into. */
export function boundNamespaceOf(object: ApiObject): string | undefined {
  const namespace = valueAt(object, ['spec', 'claimRef', 'namespace']);
  return object.kind === 'PersistentVolume' && typeof namespace === 'string' ? namespace : undefined;
}

/**
 * Returns a function that gives a shared object as a group sees it. A group sees the objects that it claims and the
 * host's own, except for volumes that are bound outside the group.
 */
export function sharedProjector(
  object: ApiObject,
  view: Pick<View, 'plainNameOf'>,
  { hostOwned, claims }: SharedClaims = claimsRecordOf(object.metadata),
): (group: string) => ApiObject | undefined {
  const byGroup = new Map(claims.map((claim) => [claim.group, claim]));
  const common = commonMetadataOf(object.metadata);
  const bound = boundNamespaceOf(object);
  const boundGroup = bound && groupOfNamespace(view, bound);
  return (group) => {
    const claim = byGroup.get(group);
    if (!claim) {
      const isVisible = hostOwned && (bound === undefined || boundGroup === group);
      return isVisible ? { ...object, metadata: common } : undefined;
    }
    const labels = { ...common.labels, ...claim.labels };
    return {
      ...object,
      metadata: withLabelsAndAnnotations(common, labels, { ...common.annotations, ...claim.annotations }),
    };
  };
}
