import {
  ServerInterceptingCall,
  status,
  type ServerInterceptingCallInterface,
  type ServerInterceptor,
} from '@grpc/grpc-js';

// Time is counted in sweeps, not by the clock, so that a stall of this process does not time out a caller.
const SWEEP_MS = 250;
const TIMEOUT_SWEEPS = 7;

/**
 * Ends each call whose request is still incomplete after 1.5 s. One timer serves all calls. `fallbacks` has, for
 * each method's path, the function that returns the reply to such a call. Other methods have no timeout.
 */
export function requestTimeout(fallbacks: ReadonlyMap<string, () => unknown>): ServerInterceptor {
  // Oldest first.
  const incomplete = new Map<
    ServerInterceptingCallInterface,
    { fallback: () => unknown; startedAt: number }
  >();
  let sweeps = 0;

  setInterval(() => {
    sweeps++;
    for (const [call, { fallback, startedAt }] of incomplete) {
      if (sweeps - startedAt < TIMEOUT_SWEEPS) return;
      incomplete.delete(call);
      call.sendMessage(fallback(), () => call.sendStatus({ code: status.OK, details: '' }));
    }
  }, SWEEP_MS).unref();

  return ({ path }, call) => {
    const fallback = fallbacks.get(path);
    if (!fallback) return new ServerInterceptingCall(call);
    incomplete.set(call, { fallback, startedAt: sweeps });
    let hasMessage = false;
    return new ServerInterceptingCall(call, {
      start: (listen) =>
        listen({
          onReceiveMessage(message, next) {
            hasMessage = true;
            next(message);
          },
          // `next` runs the handler, which must not answer a call that has timed out. Without a message, grpc-js
          // fails the call instead, and it stays in the map so that it is reported as incomplete.
          onReceiveHalfClose(next) {
            if (!hasMessage || incomplete.delete(call)) next();
          },
        }),
    });
  };
}
