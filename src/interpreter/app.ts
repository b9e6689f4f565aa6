// The webhook's HTTP side: the envelope, limits, errors, logs and metrics.
import type { IncomingMessage, RequestListener, ServerResponse } from 'node:http';
import express from 'express';
import _ from 'lodash';
import { Counter, Histogram } from 'prom-client';
import { formatTime } from '../kube/conditions.js';
import { ApiError } from '../kube/errors.js';
import { parseUntrustedJson, type JsonLimits } from '../kube/request-json.js';
import { messageOf } from '../util/errors.js';
import { isJsonObject } from '../util/json-path.js';
import { stringifyJson } from '../util/json.js';
import type { Telemetry } from '../util/telemetry.js';
import { bodyReader } from './body.js';
import { hookFor } from './interpret.js';
import { read, requestSchema, type Clock, type Fields } from './protocol.js';
import { shorten } from './text.js';

// Real objects nest about 25 deep, in managedFields. A group's status has up to 40 values.
export const JSON_LIMITS: JsonLimits = { maxDepth: 128, maxValues: 500_000 };

const UNKNOWN = { kind: 'unknown', operation: 'unknown' };

/** A clock that is read once at most, so that all conditions of one answer agree. */
const clockOfOneCall = (): Clock => _.once(() => formatTime(Date.now()));

function send(to: ServerResponse, httpCode: number, response: Fields): void {
  const context = { apiVersion: 'config.karmada.io/v1alpha1', kind: 'ResourceInterpreterContext', response };
  to.statusCode = httpCode;
  to.setHeader('content-type', 'application/json');
  to.end(stringifyJson(context));
}

function sendFailure(to: ServerResponse, code: number, message: string, uid?: string): void {
  // Karmada shows the cause only if it comes in an HTTP 200 with the call's uid.
  send(to, uid === undefined ? code : 200, { uid: uid ?? '', successful: false, status: { code, message } });
}

function textAt(sent: unknown, field: string): string | undefined {
  const value = isJsonObject(sent) ? sent[field] : undefined;
  return typeof value === 'string' ? shorten(value) : undefined;
}

export function createInterpreter({ log, registry }: Telemetry): RequestListener {
  const duration = new Histogram({
    name: 'edgegroups_interpreter_request_duration_seconds',
    help: "Time from a hook call's headers to its answer. Its _count is the number of calls.",
    labelNames: ['kind', 'operation'],
    buckets: [0.0005, 0.002, 0.01, 0.05, 0.25, 1, 5],
    registers: [registry],
  });
  const errors = new Counter({
    name: 'edgegroups_interpreter_errors_total',
    help: 'Hook calls that were refused or failed.',
    labelNames: ['kind', 'operation', 'code'],
    registers: [registry],
  });
  const readBody = bodyReader();

  async function interpret(incoming: IncomingMessage, outgoing: ServerResponse): Promise<void> {
    const start = performance.now();
    let labels = UNKNOWN;
    let sent: unknown;
    try {
      const context = parseUntrustedJson(await readBody(incoming), JSON_LIMITS);
      sent = isJsonObject(context) ? context.request : undefined;
      const request = read(requestSchema, sent, 'request');
      const hook = hookFor(request);
      labels = { kind: request.kind.kind, operation: request.operation };
      send(outgoing, 200, { uid: request.uid, successful: true, ...hook(request, clockOfOneCall()) });
      log.debug({ uid: request.uid, ...labels }, 'hook answered');
    } catch (error) {
      const code = error instanceof ApiError ? error.code : 500;
      const cause = shorten(messageOf(error));
      const [uid, namespace, name] = ['uid', 'namespace', 'name'].map((field) => textAt(sent, field));
      sendFailure(outgoing, code, cause, uid);
      errors.inc({ ...labels, code });
      const call = { uid, ...labels, namespace, name, code };
      if (code === 500) log.error({ ...call, err: error }, 'hook failed');
      else log.warn({ ...call, cause }, 'hook call refused');
    }
    duration.observe(labels, (performance.now() - start) / 1000);
  }

  // A router without an application, which would swap the prototypes of each request and response.
  // That slows all of Node's own work on them, and nothing here needs what it adds.
  const router = express.Router().post('/interpret', interpret);
  return (request, response) => {
    const notFound = (): void => sendFailure(response, 404, 'hooks are served at POST /interpret');
    router(request as express.Request, response as express.Response, notFound);
  };
}
