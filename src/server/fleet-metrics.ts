import { Gauge, type Registry } from 'prom-client';
import type { GroupSummary, SummaryOf } from '../capacity/index/summary.js';
import type { LiveFleet } from '../fleet/live-fleet.js';

type Sample = [labels: Record<string, string>, value: number];

const REPORTED_RESOURCES = ['cpu', 'memory', 'pods'];

/** Registers gauges that are read from the fleet at each scrape, so that a deleted group leaves no series. */
export function registerFleetMetrics(fleet: LiveFleet, summaryOf: SummaryOf, registry: Registry): void {
  const gauge = (name: string, help: string, labelNames: string[], samples: () => Sample[]): Gauge =>
    new Gauge({
      name: `edgegroups_${name}`,
      help,
      labelNames,
      registers: [registry],
      collect() {
        this.reset();
        for (const [labels, value] of samples()) this.set(labels, value);
      },
    });

  const perCollection = (valueOf: (agesMs: number[]) => number) => (): Sample[] =>
    [{ name: 'karmada', source: fleet.karmadaSource }, ...fleet.hosts()].flatMap(({ name, source }) => {
      const ages = new Map<string, number[]>();
      for (const { of, ageMs } of source.watches())
        ages.set(of.plural, [...(ages.get(of.plural) ?? []), ageMs]);
      return [...ages].map(([resource, all]): Sample => [{ api: name, resource }, valueOf(all)]);
    });
  gauge(
    'cache_age_seconds',
    'Time since a watched collection was last known to be current; +Inf before its first list.',
    ['api', 'resource'],
    perCollection((ages) => Math.max(...ages) / 1000),
  );
  gauge(
    'upstream_watches',
    'Watches that this replica holds on an API server.',
    ['api', 'resource'],
    perCollection((ages) => ages.length),
  );

  const perGroup = (samplesOf: (summary: GroupSummary) => Sample[]) => (): Sample[] =>
    [...fleet.groups.values()].flatMap(({ metadata: { name: group }, spec: { cluster: host } }) => {
      const summary = summaryOf(host, group);
      return summary
        ? samplesOf(summary).map(([labels, value]): Sample => [{ host, group, ...labels }, value])
        : [];
    });
  gauge(
    'group_nodes',
    "A group's nodes, by whether they are Ready.",
    ['host', 'group', 'ready'],
    perGroup(({ nodes, readyNodes }) => [
      [{ ready: 'true' }, readyNodes],
      [{ ready: 'false' }, nodes - readyNodes],
    ]),
  );
  for (const side of ['allocatable', 'free'] as const) {
    gauge(
      `group_${side}`,
      `A group's ${side} cores, bytes of memory and pod slots.`,
      ['host', 'group', 'resource'],
      perGroup((summary) =>
        REPORTED_RESOURCES.map((resource) => [
          { resource },
          (summary[side][resource] ?? 0) / (resource === 'cpu' ? 1000 : 1),
        ]),
      ),
    );
  }
}
