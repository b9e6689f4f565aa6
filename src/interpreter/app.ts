// The webhook's HTTP side: the envelope, limits, errors, logs and metrics.
import type { IncomingMessage, RequestListener, ServerResponse } from 'node:http';
import express from 'express';
import _ from 'lodash';
import { Counter, Histogram } from 'prom-client';
import { formatTime } from '../kube/conditions.js';
import { ApiError } from '../kube/errors.js';
import { parseUntrustedJson, type JsonLimits } from '../kube/request-json.js';
import { messageOf } from '../util/errors.js';
import { isJsonObject, type JsonObject } from '../util/json-path.js';
import { stringifyJson } from '../util/json.js';
import type { Telemetry } from '../util/telemetry.js';
import { createBodyReader } from './body.js';
import { parseFields } from './fields.js';
import { hookFor } from './interpret.js';
import { requestSchema, type Clock } from './protocol.js';
import { truncate } from './text.js';

// Real objects nest about 25 deep, in managedFields. A group's status has up to 40 values.
const JSON_LIMITS: JsonLimits = { maxDepth: 128, maxValues: 500_000 };

const UNKNOWN_LABELS = { kind: 'unknown', operation: 'unknown' };

/** Reads the time at most once, so that all conditions in one response have the same time. */
const createClock = (): Clock => _.once(() => formatTime(Date.now()));

function send(outgoing: ServerResponse, httpCode: number, response: JsonObject): void {
  const context = { apiVersion: 'config.karmada.io/v1alpha1', kind: 'ResourceInterpreterContext', response };
  outgoing.statusCode = httpCode;
  outgoing.setHeader('content-type', 'application/json');
  outgoing.end(stringifyJson(context));
}

function sendFailure(outgoing: ServerResponse, code: number, message: string, uid?: string): void {
  // Karmada shows the message only if the response is an HTTP 200 with the call's uid.
  send(outgoing, uid === undefined ? code : 200, {
    uid: uid ?? '',
    successful: false,
    status: { code, message },
  });
}

function stringField(rawRequest: unknown, field: string): string | undefined {
  const value = isJsonObject(rawRequest) ? rawRequest[field] : undefined;
  return typeof value === 'string' ? truncate(value) : undefined;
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
  const readBody = createBodyReader();

  async function interpret(incoming: IncomingMessage, outgoing: ServerResponse): Promise<void> {
    const start = performance.now();
    let labels = UNKNOWN_LABELS;
    let rawRequest: unknown;
    try {
      const context = parseUntrustedJson(await readBody(incoming), JSON_LIMITS);
      rawRequest = isJsonObject(context) ? context.request : undefined;
      const request = parseFields(requestSchema, rawRequest, 'request');
      const hook = hookFor(request);
      labels = { kind: request.kind.kind, operation: request.operation };
      send(outgoing, 200, { uid: request.uid, successful: true, ...hook(request, createClock()) });
      log.debug({ uid: request.uid, ...labels }, 'hook answered');
    } catch (error) {
      const code = error instanceof ApiError ? error.code : 500;
      const cause = truncate(messageOf(error));
      const [uid, namespace, name] = ['uid', 'namespace', 'name'].map((field) =>
        stringField(rawRequest, field),
      );
      sendFailure(outgoing, code, cause, uid);
      errors.inc({ ...labels, code });
      const call = { uid, ...labels, namespace, name, code };
      if (code === 500) log.error({ ...call, err: error }, 'hook failed');
      else log.warn({ ...call, cause }, 'hook call refused');
    }
    duration.observe(labels, (performance.now() - start) / 1000);
  }

  // A bare router: an express application would replace the prototypes of each request and response.
  // That slows down Node.js, and nothing here needs the methods that it adds.
  const router = express.Router().post('/interpret', interpret);
  return (request, response) => {
    const notFound = (): void => sendFailure(response, 404, 'hooks are served at POST /interpret');
    router(request as express.Request, response as express.Response, notFound);
  };
}
