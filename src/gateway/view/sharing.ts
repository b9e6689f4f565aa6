// One cluster-scoped object that several groups want: who sees it, and whose content it gets.
import { CLAIM_LABEL_PREFIX, CLAIMS_ANNOTATION } from '../../api/labels.js';
import { shortHash } from '../../api/names.js';
import {
  sharedClaimsOf,
  withClaims,
  type Revision,
  type SharedClaim,
  type SharedClaims,
} from '../../api/shared-claims.js';
import { MANAGED_LABEL } from '../../kube/karmada/works.js';
import { contentOf, type ApiObject, type Metadata } from '../../kube/objects.js';
import { labelOf } from '../../kube/selectors.js';
import type { Labels } from '../../kube/types.js';
import { isJsonObject, updateObjectAt, valueAt, withField, withoutKeys } from '../../util/json-path.js';
import { stringifyJson } from '../../util/json.js';
import { Refusal } from '../refusals.js';
import { groupOfNamespace, LAST_APPLIED, type View } from './view.js';

const isKarmadas = (key: string): boolean => /^([^/]+\.)?karmada\.io\//.test(key);
export const isClaimMark = (key: string): boolean =>
  key === CLAIMS_ANNOTATION || key.startsWith(CLAIM_LABEL_PREFIX);

function withMarks(metadata: Metadata, labels: Labels, annotations: Labels): Metadata {
  return withField(withField(metadata, 'labels', labels), 'annotations', annotations);
}

export function withoutMarks(metadata: Metadata, drop: (key: string) => boolean): Metadata {
  return withMarks(metadata, withoutKeys(metadata.labels, drop), withoutKeys(metadata.annotations, drop));
}

/** Metadata with only the labels and annotations that all groups see alike. */
export function commonMarksOf(metadata: Metadata): Metadata {
  return withoutMarks(metadata, (key) => isClaimMark(key) || isKarmadas(key));
}

/** An object that Karmada sent to the host itself is hidden too, or Karmada would not send it to a group. */
export function recordOf(metadata: Metadata): SharedClaims {
  return (
    sharedClaimsOf(metadata) ?? { hostOwned: labelOf(metadata.labels, MANAGED_LABEL) !== 'true', claims: [] }
  );
}

export function isHostOwned({ metadata }: ApiObject): boolean {
  return recordOf(metadata).hostOwned === true;
}

/** The namespace that a PersistentVolume is bound into. */
export function boundNamespaceOf(object: ApiObject): string | undefined {
  const namespace = valueAt(object, ['spec', 'claimRef', 'namespace']);
  return object.kind === 'PersistentVolume' && typeof namespace === 'string' ? namespace : undefined;
}

/** Gives each group's sight of a shared object: one that it claims, one of the host's own, or its volume. */
export function sightsOf(
  object: ApiObject,
  view: Pick<View, 'plainNameOf'>,
  { hostOwned, claims }: SharedClaims = recordOf(object.metadata),
): (group: string) => ApiObject | undefined {
  const byGroup = new Map(claims.map((claim) => [claim.group, claim]));
  const common = commonMarksOf(object.metadata);
  const bound = boundNamespaceOf(object);
  const boundGroup = bound && groupOfNamespace(view, bound);
  return (group) => {
    const claim = byGroup.get(group);
    if (!claim) {
      const isSeen = hostOwned && (bound === undefined || boundGroup === group);
      return isSeen ? { ...object, metadata: common } : undefined;
    }
    const labels = { ...common.labels, ...claim.labels };
    return {
      ...object,
      metadata: withMarks(common, labels, { ...common.annotations, ...claim.annotations }),
    };
  };
}

function sorted(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(sorted);
  return isJsonObject(value)
    ? Object.keys(value)
        .sort()
        .map((key) => [key, sorted(value[key])])
    : value;
}

function originOf({ annotations }: Metadata): Omit<Revision, 'digest'> {
  return {
    uid: labelOf(annotations, 'resourcetemplate.karmada.io/uid'),
    generation: Number(labelOf(annotations, 'resourcetemplate.karmada.io/generation')) || undefined,
  };
}

function revisionOf(desired: ApiObject): Revision {
  // Karmada copies a volume's binding from what it reads, so that says nothing about the template.
  const content = updateObjectAt(contentOf(desired), ['spec'], (spec) =>
    withField(spec, 'claimRef', undefined),
  );
  return { digest: shortHash(stringifyJson(sorted(content))), ...originOf(desired.metadata) };
}

function isOlder(wanted: Revision, other: Omit<Revision, 'digest'> | undefined): boolean {
  return wanted.uid === other?.uid && (wanted.generation ?? Infinity) < (other?.generation ?? 0);
}

/** Other groups that want what the object has, and that `wanted` is not known to be newer than. */
function rivalsOf(
  wanted: Revision,
  { applied, claims }: SharedClaims,
  own: SharedClaim | undefined,
): SharedClaim[] {
  if (!applied || wanted.digest === applied.digest) return [];
  const isNewTemplate = wanted.uid !== applied.uid && wanted.uid !== undefined && applied.uid !== undefined;
  // Some kinds have no generation. There, a group that changes what it sends has the newer content.
  const isNewer =
    wanted.generation === undefined || isNewTemplate
      ? own?.wanted
        ? own.wanted.digest !== wanted.digest
        : isNewTemplate
      : wanted.generation > (applied.generation ?? 0);
  return isNewer ? [] : claims.filter((claim) => claim !== own && claim.wanted?.digest === applied.digest);
}

type SettledMarks = Record<'claim' | 'object', Labels>;

/**
 * The object gets only the marks that this write changes, and the claim remembers them. So two groups
 * that want different values each read their own, and do not overwrite each other for ever.
 */
function settleMarks(
  sent: Labels = {},
  seen: Labels = {},
  claimed: Labels = {},
  stored: Labels = {},
): SettledMarks {
  const isChanged = (key: string): boolean => labelOf(sent, key) !== labelOf(seen, key);
  const isShared = (key: string): boolean => isChanged(key) && !isKarmadas(key) && !isClaimMark(key);
  const isOwn = (key: string): boolean => isChanged(key) || Object.hasOwn(claimed, key);
  return {
    // kubectl's record is as large as the object, and the same for all.
    claim: withoutKeys(sent, (key) => !isOwn(key) || isClaimMark(key) || key === LAST_APPLIED),
    object: { ...withoutKeys(stored, isShared), ...withoutKeys(sent, (key) => !isShared(key)) },
  };
}

function heldBy({ group }: SharedClaim, { kind = 'the object', metadata }: ApiObject): Refusal {
  return new Refusal(
    409,
    `${kind} "${metadata.name ?? ''}" is shared by the groups of one host, and ${group} holds it ` +
      'with other content of the same generation; give all of them the same content',
  );
}

export interface Wish {
  group: string;
  desired: ApiObject;
  /** The group's sight of the object before this write. */
  seen?: ApiObject | undefined;
  /** Whether the write leaves the content as the group sees it. */
  keepsContent: boolean;
}

export interface Ruling {
  /** The labels and annotations that the host's object must get. */
  marks: Pick<Metadata, 'labels' | 'annotations'>;
  writesContent: boolean;
  /** Whether the group asks for content that it has not asked for before. */
  isNewWish: boolean;
}

/** Decides a group's write of a shared object, which the host has if `current` is given. */
export function rulingOn({ group, desired, seen, keepsContent }: Wish, current?: ApiObject): Ruling {
  const record = current ? recordOf(current.metadata) : { claims: [] };
  const own = record.claims.find((claim) => claim.group === group);
  const sent = revisionOf(desired);
  const wanted = keepsContent ? { ...sent, digest: record.applied?.digest ?? sent.digest } : sent;
  const isStale = isOlder(wanted, record.applied) || isOlder(wanted, current && originOf(current.metadata));
  const [rival] = isStale ? [] : rivalsOf(wanted, record, own);
  if (rival) throw heldBy(rival, desired);
  const settle = (field: 'labels' | 'annotations'): SettledMarks =>
    settleMarks(desired.metadata[field], seen?.metadata[field], own?.[field], current?.metadata[field]);
  const [labels, annotations] = [settle('labels'), settle('annotations')];
  const claim = { group, labels: labels.claim, annotations: annotations.claim, wanted };
  const claims = own ? record.claims.map((it) => (it === own ? claim : it)) : [...record.claims, claim];
  // Lets Karmada send the same object to the host's own Cluster, which it refuses over an unmanaged one.
  const managed = !record.hostOwned && labelOf(claim.labels, MANAGED_LABEL);
  const marks = {
    labels: { ...labels.object, ...(managed && { [MANAGED_LABEL]: managed }) },
    annotations: annotations.object,
  };
  const isJoining = !seen && wanted.digest === record.applied?.digest;
  return {
    marks: withClaims(marks, { ...record, applied: isStale ? record.applied : wanted, claims }),
    writesContent: !isStale && !isJoining,
    isNewWish: !keepsContent && wanted.digest !== own?.wanted?.digest,
  };
}
