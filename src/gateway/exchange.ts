import type { IncomingMessage, ServerResponse } from 'node:http';
import { TOLERATIONS_ANNOTATION } from '../api/labels.js';
import { hostNamespaceOf } from '../api/names.js';
import type { NodeGroup } from '../api/node-group.js';
import type { Fleet } from '../fleet/fleet.js';
import { ignoreNotFound } from '../kube/client.js';
import type { ApiObject } from '../kube/objects.js';
import { keyOf, pathOf, type Address } from '../kube/resources.js';
import { labelOf } from '../kube/selectors.js';
import type { Status } from '../kube/types.js';
import { isJsonObject, parsePath, updateStringAt } from '../util/json-path.js';
import { stringifyJson } from '../util/json.js';
import type { Question } from './host/access.js';
import { objectIn, type Answer, type Caller, type HostRequest } from './host/caller.js';
import type { Site } from './host/site.js';
import type { Metrics } from './metrics.js';
import { notFound, type Refusal } from './refusals.js';
import { toGroup } from './view/objects.js';
import { PLAIN_RESOURCES } from './view/pod-specs.js';
import { renameAccount } from './view/references.js';
import { hostNameOf, inPlainNames, VOLUMES, type View } from './view/view.js';
import { JSON_TYPE, type Payload } from './wire/bodies.js';
import type { Call, Target } from './wire/call.js';
import { withParameter } from './wire/query.js';

/** A request whose caller the host knows. */
export interface Visit {
  request: IncomingMessage;
  response: ServerResponse;
  call: Call;
  group: NodeGroup;
  caller: Caller;
  site: Site;
  fleet: Fleet;
  /** Where receipts are kept. */
  karmadaNamespace: string;
  metrics: Metrics;
  /** Registers how to end this request's stream early. */
  onEnd: (end: () => void) => void;
}

const STATUS_TEXTS = ['message', 'details.causes.*.message'].map(parsePath);

export function sendBytes(response: ServerResponse, code: number, body: Buffer, headers = {}): void {
  response
    .writeHead(code, { 'content-type': JSON_TYPE, 'content-length': body.length, ...headers })
    .end(body);
}

export function sendJson(response: ServerResponse, code: number, value: unknown, headers = {}): void {
  sendBytes(response, code, Buffer.from(stringifyJson(value)), headers);
}

/** Whether the host may answer in a form. A volume's metadata alone would not tell whose it is. */
function isServed(form: string, { resource }: View): boolean {
  return (
    form.trim().startsWith(JSON_TYPE) && !(resource === VOLUMES && form.includes('PartialObjectMetadata'))
  );
}

/** A request for a resource, and the steps that all verbs share. */
export class Exchange {
  /** The namespace and name on the host. */
  readonly address: Address;
  /** The JSON forms that the caller accepts. Typed clients take JSON too, whatever they prefer. */
  readonly accept: string;
  /** Whether the caller wants a Table, or only metadata. */
  readonly wantsOtherForm: boolean;

  constructor(
    readonly visit: Visit,
    readonly target: Target,
    readonly view: View,
  ) {
    const { namespace, name, subresource } = target;
    this.address = {
      namespace: namespace && hostNamespaceOf(view.group, namespace),
      name: name && hostNameOf(view, name),
      subresource,
    };
    const forms = visit.request.headers.accept?.split(',').filter((form) => isServed(form, view)) ?? [];
    this.accept = forms.join(',') || JSON_TYPE;
    this.wantsOtherForm = forms[0]?.includes('as=') === true;
  }

  /** The same request for one object of its collection. */
  about(name: string): Exchange {
    return new Exchange(this.visit, { ...this.target, name }, this.view);
  }

  /** The same request by the impersonated service account's namesake in the group, if an account is impersonated. */
  byGroupsAccount(): Exchange | undefined {
    const { caller } = this.visit;
    const [user = ''] = caller.identity['impersonate-user'] ?? [];
    const inGroup = renameAccount(user, (namespace) => hostNamespaceOf(this.view.group, namespace));
    if (inGroup === user) return undefined;
    const visit = { ...this.visit, caller: caller.as({ ...caller.identity, 'impersonate-user': [inGroup] }) };
    return new Exchange(visit, this.target, this.view);
  }

  path(address: Address = this.address): string {
    const { apiVersion, plural } = this.target;
    return pathOf({ apiVersion, plural, kind: '' }, address);
  }

  /** A patch that repeats the path's name or namespace, with the host's in their place. */
  withHostAddress<T>(patch: T): T {
    return (['name', 'namespace'] as const).reduce(
      (result, field) =>
        updateStringAt(
          result,
          ['metadata', field],
          (text) => (text === this.target[field] && this.address[field]) || text,
        ),
      patch,
    );
  }

  question(name = this.address.name): Question {
    const { apiGroup, apiVersion, plural, subresource } = this.target;
    const namespace = this.view.scope === 'namespace' ? this.address.name : this.address.namespace;
    const version = apiVersion.split('/').at(-1);
    const { verb } = this.visit.call;
    // A name in a new object's body gives no right to create it.
    const named = verb === 'create' && subresource === undefined ? undefined : name;
    return {
      resourceAttributes: {
        verb,
        group: apiGroup,
        version,
        resource: plural,
        subresource,
        namespace,
        name: named,
      },
    };
  }

  /** Must come before any answer that the host has not itself given to this caller. */
  authorize(name?: string): Promise<void> {
    const { resource, subresource, namespace } = this.target;
    const what = subresource ? `${resource}/${subresource}` : resource;
    const where = namespace ? `in the namespace "${namespace}"` : 'at the cluster scope';
    const { site, caller, call } = this.visit;
    return site.access.require(caller, this.question(name), `${call.verb} ${what} ${where}`);
  }

  /** Sends this request, or one like it, to the host as the caller. */
  send(payload?: Payload, changes: Partial<HostRequest> = {}): Promise<Answer> {
    const { caller, request, call } = this.visit;
    const { method = request.method, query = call.query } = changes;
    // The default, said aloud, tells the host's ownership policy that an update came through a group.
    const needsOption = (method === 'PUT' || method === 'PATCH') && !query.has('fieldValidation');
    const options = needsOption ? withParameter(query, 'fieldValidation', 'Warn') : query;
    return caller.send({ path: this.path(), payload, ...changes, method, query: options });
  }

  /** The host's object now. Read with our credentials, since a caller may write what it may not read. */
  readCurrent(): Promise<ApiObject | undefined> {
    const path = this.path({ ...this.address, subresource: undefined });
    return ignoreNotFound(this.visit.site.host.client.json<ApiObject>({ path }));
  }

  /** One of the standard refusals, about this request's object. */
  refusal(of: (resource: string, name: string) => Refusal): Refusal {
    return of(this.target.resource, this.target.name ?? '');
  }

  notFound(): Refusal {
    return this.refusal(notFound);
  }

  /** The group's sight of the host's object; a 404 if it has none. */
  sightOf(object: ApiObject | undefined): ApiObject {
    const seen = object && toGroup(object, this.view);
    if (!seen) throw this.notFound();
    return seen;
  }

  statusToGroup(status: Status): Status {
    const rename = (text: string): string => inPlainNames(this.view, text, this.address.namespace);
    const { name = '', kind = '' } = status.details ?? {};
    const isRenamed = this.view.scope === 'renamed' || /^namespaces?$/i.test(kind);
    // Any other object's name is the user's own, however it looks. A message quotes it first.
    const renameAround = (text: string): string => {
      const [before = '', ...after] = isRenamed ? [text] : text.split(`"${name}"`);
      return after.length > 0 ? `${rename(before)}"${name}"${rename(after.join(`"${name}"`))}` : rename(text);
    };
    const plainName = name === this.address.name ? this.target.name : rename(name);
    const named = isRenamed ? updateStringAt(status, ['details', 'name'], () => plainName ?? name) : status;
    return STATUS_TEXTS.reduce((result, path) => updateStringAt(result, path, renameAround), named);
  }

  /** Passes on the host's answer about one object. */
  reply(answer: Answer): void {
    this.replyWith(answer, this.#answerToGroup(objectIn(answer)));
  }

  replyWith({ code, warnings }: Pick<Answer, 'code' | 'warnings'>, value: unknown): void {
    const warning = warnings.map((text) => inPlainNames(this.view, text, this.address.namespace));
    sendJson(this.visit.response, code, value, warning.length > 0 ? { warning } : {});
  }

  #answerToGroup(object: ApiObject): unknown {
    if (object.kind === 'Status' && object.apiVersion === 'v1') return this.statusToGroup(object);
    if (!isJsonObject(object.metadata)) return object;
    this.#learnFrom(object);
    // A Scale has its object's name, but not the marks that tell whose that is.
    return this.view.scope === 'shared' && this.target.subresource === 'scale'
      ? object
      : this.sightOf(object);
  }

  #learnFrom({ metadata }: ApiObject): void {
    const { site, call } = this.visit;
    const { name, resourceVersion: version } = metadata;
    if (!name || !version || call.query.has('dryRun')) return;
    if (this.view.scope === 'namespace') site.namespaces.note({ metadata: { ...metadata, name } });
    const pins = labelOf(metadata.annotations, TOLERATIONS_ANNOTATION);
    if (
      this.target.subresource === undefined &&
      this.view.scope === 'namespaced' &&
      !PLAIN_RESOURCES.has(this.view.resource)
    )
      site.notePins(this.target, keyOf({ ...metadata, name }), { version: Number(version), pins });
    const feed = call.verb === 'get' ? undefined : site.runningFeed(this.target);
    if (feed) feed.written = Math.max(feed.written, Number(version) || 0);
  }
}
