import { status, type ServerInterceptingCall, type ServerInterceptor } from '@grpc/grpc-js';

const SWEEP_MS = 900;

/** Ends calls whose request has not arrived whole after two sweeps. It costs no timer per call. */
export class SlowCallers {
  #recent = new Set<Pick<ServerInterceptingCall, 'sendStatus'>>();
  #overdue = new Set<Pick<ServerInterceptingCall, 'sendStatus'>>();

  constructor(private readonly pathPrefix: string) {
    setInterval(() => this.#sweep(), SWEEP_MS).unref();
  }

  readonly interceptor: ServerInterceptor = ({ path }, call) => {
    if (path.startsWith(this.pathPrefix)) this.#recent.add(call);
    // Unwrapped: a wrapper would add to the cost of every call.
    return call as unknown as ServerInterceptingCall;
  };

  /** Takes what grpc-js gives a handler, which holds the intercepted call. */
  finished(handled: object): void {
    const { call } = handled as { call: ServerInterceptingCall };
    if (!this.#recent.delete(call)) this.#overdue.delete(call);
  }

  #sweep(): void {
    for (const call of this.#overdue)
      call.sendStatus({ code: status.DEADLINE_EXCEEDED, details: 'the request did not arrive within 1 s' });
    [this.#overdue, this.#recent] = [this.#recent, new Set()];
  }
}
