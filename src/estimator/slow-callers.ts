import { status, type ServerInterceptingCall, type ServerInterceptor } from '@grpc/grpc-js';

type Call = Pick<ServerInterceptingCall, 'sendMessage' | 'sendStatus'>;

// Counted in sweeps, not by the clock, so that a stall of this process is not held against a caller.
const SWEEP_MS = 250;
const PATIENCE_SWEEPS = 7;

/** Ends calls whose request has not arrived whole after 1.5 s. It costs no timer per call. */
export class SlowCallers {
  /** Oldest first. */
  readonly #waiting = new Map<Call, { path: string; sweep: number }>();
  #sweeps = 0;

  /** `giveUp` returns the reply to such a call. */
  constructor(
    private readonly paths: ReadonlySet<string>,
    private readonly giveUp: (path: string) => unknown,
  ) {
    setInterval(() => this.#sweep(), SWEEP_MS).unref();
  }

  readonly interceptor: ServerInterceptor = ({ path }, call) => {
    if (this.paths.has(path)) this.#waiting.set(call, { path, sweep: this.#sweeps });
    // Unwrapped: a wrapper would add to the cost of every call.
    return call as unknown as ServerInterceptingCall;
  };

  /** Takes what grpc-js gives a handler, which holds the intercepted call. False if that has had its reply. */
  arrived(handled: object): boolean {
    return this.#waiting.delete((handled as { call: Call }).call);
  }

  #sweep(): void {
    this.#sweeps++;
    for (const [call, { path, sweep }] of this.#waiting) {
      if (this.#sweeps - sweep < PATIENCE_SWEEPS) return;
      this.#waiting.delete(call);
      call.sendMessage(this.giveUp(path), () => call.sendStatus({ code: status.OK, details: '' }));
    }
  }
}
