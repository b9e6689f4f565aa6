// Either the built interpreter or bare express, behind the same HTTPS server. See interpreter.bench.ts.
import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { parseArgs } from 'node:util';
import express from 'express';
import { pino } from 'pino';
import { Registry } from 'prom-client';
import { createInterpreter } from '../dist/interpreter/app.js';

const text = { type: 'string' };
const { handler, port, certs } = parseArgs({ options: { handler: text, port: text, certs: text } }).values;
const app =
  handler === 'bare'
    ? express().post('/interpret', express.json({ limit: '16mb' }), (_request, response) =>
        response.end('{}'),
      )
    : createInterpreter({ log: pino(), registry: new Registry() });
const identity = { cert: readFileSync(`${certs}/tls.crt`), key: readFileSync(`${certs}/tls.key`) };
createServer({ ...identity, keepAliveTimeout: 95_000 }, app).listen(Number(port), '127.0.0.1');
