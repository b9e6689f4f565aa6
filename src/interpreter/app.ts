import type { RequestListener } from 'node:http';
import type { Signals } from '../kube/signals.js';

export function createInterpreter({ log }: Signals): RequestListener {
  log.warn('the interpreter is not built yet');
  return (_request, response) => response.writeHead(501).end();
}
