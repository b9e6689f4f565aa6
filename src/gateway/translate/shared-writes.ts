// Decides what a write of a shared object stores: whose content wins, and which labels and annotations go where.
import { shortHash } from '../../api/names.js';
import {
  withClaims,
  type ContentRevision,
  type SharedClaim,
  type SharedClaims,
} from '../../api/shared-claims.js';
import { MANAGED_LABEL } from '../../kube/karmada/works.js';
import { contentOf, type ApiObject, type Metadata } from '../../kube/objects.js';
import { labelOf } from '../../kube/selectors.js';
import type { Labels } from '../../kube/types.js';
import { isJsonObject, updateObjectAt, withField, withoutKeys } from '../../util/json-path.js';
import { stringifyJson } from '../../util/json.js';
import { GatewayError } from '../errors.js';
import { claimsRecordOf, isClaimKey, isKarmadaKey } from './sharing.js';
import { LAST_APPLIED_ANNOTATION } from './view.js';

function sorted(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(sorted);
  return isJsonObject(value)
    ? Object.keys(value)
        .sort()
        .map((key) => [key, sorted(value[key])])
    : value;
}

function originOf({ annotations }: Metadata): Omit<ContentRevision, 'digest'> {
  return {
    uid: labelOf(annotations, 'resourcetemplate.karmada.io/uid'),
    generation: Number(labelOf(annotations, 'resourcetemplate.karmada.io/generation')) || undefined,
  };
}

function revisionOf(desired: ApiObject): ContentRevision {
  // Karmada copies a volume's binding from what it reads, so that says nothing about the template.
  const content = updateObjectAt(contentOf(desired), ['spec'], (spec) =>
    withField(spec, 'claimRef', undefined),
  );
  return { digest: shortHash(stringifyJson(sorted(content))), ...originOf(desired.metadata) };
}

function isOlder(wanted: ContentRevision, other: Omit<ContentRevision, 'digest'> | undefined): boolean {
  return wanted.uid === other?.uid && (wanted.generation ?? Infinity) < (other?.generation ?? 0);
}

function isNewerThanApplied(
  wanted: ContentRevision,
  applied: ContentRevision,
  previous: ContentRevision | undefined,
): boolean {
  const isNewTemplate = wanted.uid !== applied.uid && wanted.uid !== undefined && applied.uid !== undefined;
  if (wanted.generation !== undefined && !isNewTemplate) return wanted.generation > (applied.generation ?? 0);
  // There are no generations to compare, so a group that changes what it sends has the newer content.
  return previous ? previous.digest !== wanted.digest : isNewTemplate;
}

/** The claims of other groups that want the stored content, unless `wanted` is known to be newer. */
function conflictingClaims(
  wanted: ContentRevision,
  { applied, claims }: SharedClaims,
  own: SharedClaim | undefined,
): SharedClaim[] {
  if (!applied || wanted.digest === applied.digest) return [];
  const isNewer = isNewerThanApplied(wanted, applied, own?.wanted);
  return isNewer ? [] : claims.filter((claim) => claim !== own && claim.wanted?.digest === applied.digest);
}

type SplitEntries = Record<'claim' | 'object', Labels>;

/**
 * Splits labels or annotations between the object and the group's claim. The object gets only those that this write
 * changes, and the claim records them. So two groups that want different values each read their own, and do not keep
 * overwriting each other.
 */
function splitEntries(
  sent: Labels = {},
  projected: Labels = {},
  claimed: Labels = {},
  stored: Labels = {},
): SplitEntries {
  const isChanged = (key: string): boolean => labelOf(sent, key) !== labelOf(projected, key);
  const isShared = (key: string): boolean => isChanged(key) && !isKarmadaKey(key) && !isClaimKey(key);
  const isOwn = (key: string): boolean => isChanged(key) || Object.hasOwn(claimed, key);
  return {
    // The last-applied annotation is as large as the object, and the same for all groups.
    claim: withoutKeys(sent, (key) => !isOwn(key) || isClaimKey(key) || key === LAST_APPLIED_ANNOTATION),
    object: { ...withoutKeys(stored, isShared), ...withoutKeys(sent, (key) => !isShared(key)) },
  };
}

function contentConflict({ group }: SharedClaim, { kind = 'the object', metadata }: ApiObject): GatewayError {
  return new GatewayError(
    409,
    `${kind} "${metadata.name ?? ''}" is shared by the groups of one host, and ${group} holds it ` +
      'with other content of the same generation; give all of them the same content',
  );
}

interface SharedWrite {
  group: string;
  desired: ApiObject;
  /** The object as the group saw it before this write. */
  projected?: ApiObject | undefined;
  /** Whether the write leaves the content as the group sees it. */
  keepsContent: boolean;
}

export interface WriteDecision {
  /** The labels and annotations that the host's object must get. */
  metadata: Pick<Metadata, 'labels' | 'annotations'>;
  writesContent: boolean;
  /** Whether the group sends content that it has not sent before. */
  isNewContent: boolean;
}

/** The group's new claim, and the labels and annotations of the host's object apart from the claims. */
function splitMetadata(
  { desired, projected }: SharedWrite,
  own: SharedClaim | undefined,
  current: ApiObject | undefined,
): Record<keyof SplitEntries, { labels: Labels; annotations: Labels }> {
  const split = (field: 'labels' | 'annotations'): SplitEntries =>
    splitEntries(desired.metadata[field], projected?.metadata[field], own?.[field], current?.metadata[field]);
  const [labels, annotations] = [split('labels'), split('annotations')];
  return {
    claim: { labels: labels.claim, annotations: annotations.claim },
    object: { labels: labels.object, annotations: annotations.object },
  };
}

/** The label lets Karmada send the same object to the host's own Cluster, where it will not overwrite an unmanaged one. */
function withManagedLabel(metadata: Metadata, claim: SharedClaim, { hostOwned }: SharedClaims): Metadata {
  const managed = !hostOwned && labelOf(claim.labels, MANAGED_LABEL);
  return managed ? { ...metadata, labels: { ...metadata.labels, [MANAGED_LABEL]: managed } } : metadata;
}

/** Whether the host already has a later generation of the same template. */
function isOutdated(
  wanted: ContentRevision,
  { applied }: SharedClaims,
  current: ApiObject | undefined,
): boolean {
  return isOlder(wanted, applied) || isOlder(wanted, current && originOf(current.metadata));
}

function wantedRevision({ desired, keepsContent }: SharedWrite, { applied }: SharedClaims): ContentRevision {
  const sent = revisionOf(desired);
  return keepsContent && applied ? { ...sent, digest: applied.digest } : sent;
}

/** Decides what a group's write does to a shared object. `current` is undefined if the host lacks the object. */
export function decideWrite(write: SharedWrite, current?: ApiObject): WriteDecision {
  const { group, desired, projected, keepsContent } = write;
  const record: SharedClaims = current ? claimsRecordOf(current.metadata) : { claims: [] };
  const own = record.claims.find((claim) => claim.group === group);
  const wanted = wantedRevision(write, record);
  const isStale = isOutdated(wanted, record, current);
  const [conflicting] = isStale ? [] : conflictingClaims(wanted, record, own);
  if (conflicting) throw contentConflict(conflicting, desired);

  const entries = splitMetadata(write, own, current);
  const claim = { group, ...entries.claim, wanted };
  const claims = own ? record.claims.map((it) => (it === own ? claim : it)) : [...record.claims, claim];
  const applied = isStale ? record.applied : wanted;
  const isOnlyClaiming = !projected && wanted.digest === record.applied?.digest;
  return {
    metadata: withClaims(withManagedLabel(entries.object, claim, record), {
      ...record,
      applied,
      claims,
    }),
    writesContent: !isStale && !isOnlyClaiming,
    isNewContent: !keepsContent && wanted.digest !== own?.wanted?.digest,
  };
}
