import { Counter, Gauge, Histogram, type Registry } from 'prom-client';

export interface Metrics {
  requests: Counter<'verb' | 'code'>;
  duration: Histogram<'verb'>;
  lists: Counter<'source'>;
  watchEvents: Counter;
  droppedWatches: Counter;
  retainedDeletes: Counter;
}

export function createMetrics(registry: Registry, openStreams: () => number): Metrics {
  const named = (name: string, help: string): { name: string; help: string; registers: Registry[] } => ({
    name: `edgegroups_gateway_${name}`,
    help,
    registers: [registry],
  });
  new Gauge({
    ...named('open_streams', 'Open watches, logs and upgraded connections.'),
    collect() {
      this.set(openStreams());
    },
  });
  return {
    requests: new Counter({ ...named('requests_total', 'Requests answered.'), labelNames: ['verb', 'code'] }),
    duration: new Histogram({
      ...named('request_duration_seconds', 'Time until a request is answered, or its stream has begun.'),
      labelNames: ['verb'],
      buckets: [0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1, 5, 30],
    }),
    lists: new Counter({
      ...named('lists_total', 'Lists, by whether memory or the host served them.'),
      labelNames: ['source'],
    }),
    watchEvents: new Counter(named('watch_events_total', 'Events sent to watches from memory.')),
    droppedWatches: new Counter(
      named('dropped_watches_total', 'Watches cut because their client read too slowly.'),
    ),
    retainedDeletes: new Counter(
      named('retained_deletes_total', 'Deletes that were not carried out, because of deletionPolicy Retain.'),
    ),
  };
}
