// How groups' claims on a shared cluster-scoped object are stored on a host. The format cannot change.
import { isDeepStrictEqual } from 'node:util';
import { gunzipSync, gzipSync } from 'node:zlib';
import { z } from 'zod';
import { labelOf } from '../kube/selectors.js';
import type { Labels } from '../kube/types.js';
import { CLAIM_LABEL_PREFIX, CLAIMS_ANNOTATION } from './labels.js';

const MAX_CLAIMS_BYTES = 16 * 2 ** 20;

/** The label, with the value "true", that an object carries while the group claims it. */
export function claimLabelOf(group: string): string {
  return CLAIM_LABEL_PREFIX + group;
}

/** One version of an object's content: its digest, and the Karmada template that it came from, if any. */
export interface ContentRevision {
  digest: string;
  uid?: string | undefined;
  generation?: number | undefined;
}

export interface SharedClaim {
  group: string;
  /** The labels and annotations that only this group sees on the object. */
  labels: Labels;
  annotations: Labels;
  /** The content that the group last sent. */
  wanted?: ContentRevision | undefined;
}

export interface SharedClaims {
  /** The object existed on the host before any group claimed it, so it stays visible to every group. */
  hostOwned?: boolean | undefined;
  /** The content that the object has. */
  applied?: ContentRevision | undefined;
  claims: SharedClaim[];
}

interface LabelsAndAnnotations {
  labels?: Labels | undefined;
  annotations?: Labels | undefined;
}

const stringMap = z.custom<Labels>((value) => typeof value === 'object' && value !== null);
const storedClaims = z.looseObject({
  claims: z.array(z.looseObject({ group: z.string(), labels: stringMap, annotations: stringMap })),
});

function decode(text: string): SharedClaims {
  try {
    const json = gunzipSync(Buffer.from(text, 'base64'), { maxOutputLength: MAX_CLAIMS_BYTES });
    return storedClaims.parse(JSON.parse(json.toString()));
  } catch {
    // An invalid record counts as no claims. The object stays, and Karmada claims it again.
    return { claims: [] };
  }
}

/** Undefined if no group has ever claimed the object. A claim counts only while its label is there. */
export function sharedClaimsOf({ labels, annotations }: LabelsAndAnnotations): SharedClaims | undefined {
  const text = labelOf(annotations, CLAIMS_ANNOTATION);
  if (text === undefined) return undefined;
  const stored = decode(text);
  return { ...stored, claims: stored.claims.filter(({ group }) => labelOf(labels, claimLabelOf(group))) };
}

/** Metadata with exactly these claims. */
export function withClaims<T extends LabelsAndAnnotations>(metadata: T, claims: SharedClaims): T {
  const json = JSON.stringify(claims);
  const before = labelOf(metadata.annotations, CLAIMS_ANNOTATION);
  // Two builds of zlib may compress the same text differently, which must not count as a change.
  const isSame = before !== undefined && isDeepStrictEqual(decode(before), JSON.parse(json));
  const labels = Object.entries(metadata.labels ?? {}).filter(([key]) => !key.startsWith(CLAIM_LABEL_PREFIX));
  for (const { group } of claims.claims) labels.push([claimLabelOf(group), 'true']);
  const record = isSame ? before : gzipSync(json).toString('base64');
  return {
    ...metadata,
    labels: Object.fromEntries(labels),
    annotations: { ...metadata.annotations, [CLAIMS_ANNOTATION]: record },
  };
}

/** The object without one group's claim, to be written back with its resourceVersion. */
export function withoutClaim<T extends { metadata: LabelsAndAnnotations }>(object: T, group: string): T {
  const { claims, ...rest } = sharedClaimsOf(object.metadata) ?? { claims: [], hostOwned: true };
  const others = claims.filter((claim) => claim.group !== group);
  return { ...object, metadata: withClaims(object.metadata, { ...rest, claims: others }) };
}
