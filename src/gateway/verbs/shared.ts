// Writes of cluster-scoped objects that all groups of a host share.
import { isDeepStrictEqual } from 'node:util';
import differenceBy from 'lodash/differenceBy.js';
import isMatch from 'lodash/isMatch.js';
import { sharedClaimsOf, withoutClaim } from '../../api/shared-claims.js';
import { contentOf, withMetadata, type ApiObject, type Metadata } from '../../kube/objects.js';
import { asArray, updateObjectAt, valueAt } from '../../util/json-path.js';
import type { Exchange } from '../exchange.js';
import { objectIn, type Answer } from '../host/caller.js';
import { alreadyExists, modifiedSince, Refusal } from '../refusals.js';
import { toGroup } from '../view/objects.js';
import { towardsHost, withReferences } from '../view/references.js';
import {
  commonMarksOf,
  isClaimMark,
  isHostOwned,
  rulingOn,
  withoutMarks,
  type Ruling,
} from '../view/sharing.js';
import { JSON_PATCH_TYPE, jsonPayload, type Body } from '../wire/bodies.js';
import { replacing } from '../wire/patches.js';
import { refuseIfBlocked } from './blocks.js';
import { againOnConflict, checkVersion } from './conflicts.js';

type Deliver = (object: ApiObject) => Promise<Answer>;

/** Runs one attempt after another on the object as it then is. */
export async function onShared<T>(
  exchange: Exchange,
  attempt: (current: ApiObject | undefined) => Promise<T>,
): Promise<T> {
  await exchange.authorize();
  const { site } = exchange.visit;
  site.documents.clear();
  const key = `${exchange.view.resource}/${exchange.address.name ?? ''}`;
  return site.inTurn(key, () => againOnConflict(async () => attempt(await exchange.readCurrent())));
}

function toHost({ view }: Exchange, desired: ApiObject, current: ApiObject | undefined): ApiObject {
  const [owners, had] = [asArray(desired.metadata.ownerReferences), current?.metadata.ownerReferences ?? []];
  if (differenceBy(owners, had, 'uid').length > 0)
    throw new Refusal(
      403,
      `${view.resource} are shared by all groups, so no group can give one an owner that would take it along when deleted`,
    );
  const sharers = current && sharedClaimsOf(current.metadata)?.claims.map(({ group }) => group);
  return withReferences(desired, view, towardsHost(view, current, sharers));
}

/** Changes only labels and annotations, and writes nothing if they are the same. */
async function writeMarks(exchange: Exchange, current: ApiObject, marks: Ruling['marks']): Promise<Answer> {
  const marked = withMetadata(current, marks);
  if (isDeepStrictEqual(marked, current))
    return { code: 200, headers: {}, warnings: [], body: jsonPayload(current).bytes };
  const query = new URLSearchParams([...exchange.visit.call.query].filter(([key]) => key === 'dryRun'));
  return exchange.send(jsonPayload(replacing(current, marked), JSON_PATCH_TYPE), { method: 'PATCH', query });
}

const created = async (answer: Promise<Answer>): Promise<Answer> => ({ ...(await answer), code: 201 });

/** The group's sight of an object, if it has one. Another's volume is hidden, and yet not there to be claimed. */
function sightIfClaimable(exchange: Exchange, current: ApiObject | undefined): ApiObject | undefined {
  const seen = current && toGroup(current, exchange.view);
  if (current && !seen && isHostOwned(current)) throw exchange.refusal(alreadyExists);
  return seen;
}

export function createShared(
  exchange: Exchange,
  { value: desired, encode }: Body<ApiObject>,
): Promise<Answer> {
  const { view } = exchange;
  return onShared(exchange, async (current) => {
    if (sightIfClaimable(exchange, current)) throw exchange.refusal(alreadyExists);
    await refuseIfBlocked(exchange);
    const { marks, writesContent } = rulingOn({ group: view.group, desired, keepsContent: false }, current);
    const object = toHost(exchange, desired, current);
    if (!current) return exchange.send(encode(withMetadata(object, marks)), { path: exchange.path({}) });
    if (!writesContent) return created(writeMarks(exchange, current, marks));
    // A volume that is bound stays so.
    const claimRef = valueAt(current, ['spec', 'claimRef']);
    const bound = claimRef ? updateObjectAt(object, ['spec'], (spec) => ({ ...spec, claimRef })) : object;
    const replacement = { ...bound, metadata: { ...current.metadata, ...marks } };
    return created(exchange.send(encode(replacement), { method: 'PUT' }));
  });
}

/** Writes what a group wants of an object that it sees. */
export async function changeShared(
  exchange: Exchange,
  desired: ApiObject,
  current: ApiObject,
  deliver: Deliver,
): Promise<Answer> {
  const seen = exchange.sightOf(current);
  const { labels, annotations, resourceVersion } = current.metadata;
  const object = withMetadata(toHost(exchange, desired, current), { resourceVersion });
  if (exchange.target.subresource !== undefined)
    return deliver(withMetadata(object, { labels, annotations }));
  const keepsContent = isDeepStrictEqual(contentOf(desired), contentOf(seen));
  const { marks, writesContent, isNewWish } = rulingOn(
    { group: exchange.view.group, desired, seen, keepsContent },
    current,
  );
  if (isNewWish) await refuseIfBlocked(exchange);
  return writesContent ? deliver(withMetadata(object, marks)) : writeMarks(exchange, current, marks);
}

export function updateShared(
  exchange: Exchange,
  { value: desired, encode }: Body<ApiObject>,
): Promise<Answer> {
  return onShared(exchange, async (current) => {
    if (!current || !toGroup(current, exchange.view)) throw exchange.notFound();
    await checkVersion(exchange, current, desired.metadata);
    return changeShared(exchange, desired, current, (object) => exchange.send(encode(object)));
  });
}

/** Server-side apply. The host keeps track of the content's managers; the claim is written after it. */
export function applyShared(exchange: Exchange, { value: intent, encode }: Body<ApiObject>): Promise<Answer> {
  const { view, visit } = exchange;
  return onShared(exchange, async (current) => {
    const seen = sightIfClaimable(exchange, current);
    if (current) await checkVersion(exchange, current, intent.metadata);
    const desired = withMetadata(intent, {
      labels: { ...seen?.metadata.labels, ...intent.metadata.labels },
      annotations: { ...seen?.metadata.annotations, ...intent.metadata.annotations },
    });
    const keepsContent = seen !== undefined && isMatch(contentOf(seen), contentOf(intent));
    const wish = { group: view.group, desired, seen, keepsContent };
    const { marks, writesContent, isNewWish } = rulingOn(wish, current);
    if (isNewWish) await refuseIfBlocked(exchange);
    if (current && !writesContent) return writeMarks(exchange, current, marks);
    // Left out of an apply, the claims would be removed with the manager that first sent them.
    const claims = withoutMarks(current?.metadata ?? marks, (key) => !isClaimMark(key));
    const object = toHost(exchange, intent, current);
    const own = commonMarksOf(object.metadata);
    const metadata = {
      ...own,
      labels: { ...own.labels, ...claims.labels },
      annotations: { ...own.annotations, ...claims.annotations },
      resourceVersion: current?.metadata.resourceVersion,
    };
    const answer = await exchange.send(encode({ ...object, metadata }));
    const applied = objectIn(answer);
    if (!current || visit.call.query.has('dryRun'))
      return { ...answer, body: jsonPayload(withMetadata(applied, marks)).bytes };
    return writeMarks(exchange, applied, rulingOn(wish, applied).marks);
  });
}

/** Drops the group's claim. The object stays, because deleting it would take other groups' data with it. */
export function dropClaim(exchange: Exchange, preconditions: Metadata, isDryRun: boolean): Promise<void> {
  const { view, target } = exchange;
  return onShared(exchange, async (current) => {
    if (!current || !toGroup(current, view)) throw exchange.notFound();
    await checkVersion(exchange, current, preconditions);
    if ((preconditions.uid ?? current.metadata.uid) !== current.metadata.uid)
      throw exchange.refusal(modifiedSince);
    if (!sharedClaimsOf(current.metadata)?.claims.some(({ group }) => group === view.group))
      throw new Refusal(
        403,
        `${target.resource} "${target.name ?? ''}" is the host's own, and cannot be deleted through a group`,
      );
    const { labels, annotations } = withoutClaim(current, view.group).metadata;
    if (!isDryRun) await writeMarks(exchange, current, { labels, annotations });
  });
}
