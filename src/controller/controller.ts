import { setMaxListeners } from 'node:events';
import { Counter, Gauge, Histogram } from 'prom-client';
import { hasCode } from '../kube/errors.js';
import { WorkQueue } from '../kube/work-queue.js';
import { messageOf } from '../util/errors.js';
import { aborted } from '../util/waiting.js';
import { cleanUpAfterBinding } from './binding-cleanup.js';
import { reconcileClosedGroups } from './closed-groups.js';
import { reconcileService } from './estimator-services.js';
import { reconcileGroup } from './group.js';
import { reconcileHost } from './host-finalizer.js';
import { HostView } from './host-view.js';
import { releaseHostWork } from './host-works.js';
import { reconcileNode } from './node-labels.js';
import { hostOfReceipt, reconcileReceipt } from './receipts.js';
import { startRetentionTriggers } from './retention-triggers.js';
import { retryTemplates, retryWorks } from './retries.js';
import { reconcileRetained, scanHost } from './returning-groups.js';
import { reconcileSet } from './set.js';
import type { ControllerSettings } from './settings.js';
import { Term, type Queues } from './term.js';
import { startTriggers } from './triggers.js';

export type { ControllerSettings };

// Each host is a lane, so eight hosts can hang at once before any other waits.
const WORKERS = { workersPerLane: 8, workers: 72 };

function followHosts({ fleet }: ControllerSettings): (host: string) => HostView | undefined {
  const viewOf = fleet.perHost((host) => {
    const view = new HostView(host);
    for (const group of fleet.groups.values())
      if (group.spec.cluster === host.name) view.followGroup(undefined, group, group.metadata.name);
    return view;
  });
  fleet.groups.onChange((previous, current, name) => {
    for (const host of new Set([previous?.spec.cluster, current?.spec.cluster]))
      if (host !== undefined) viewOf(host)?.followGroup(previous, current, name);
  });
  return viewOf;
}

/** Returns what a leader runs for one term: it reconciles until the signal aborts. */
export function createController(
  settings: ControllerSettings,
): (term: AbortSignal, outageAt: number | undefined) => Promise<void> {
  const { fleet, log, registry } = settings;
  const viewOf = followHosts(settings);
  let leading: Queues | undefined;
  const reconciles = new Counter({
    name: 'edgegroups_controller_reconciles_total',
    help: 'Reconciles, by result: done, stale (another write came first) or error.',
    labelNames: ['queue', 'result'],
    registers: [registry],
  });
  const durations = new Histogram({
    name: 'edgegroups_controller_reconcile_duration_seconds',
    help: 'How long one reconcile took.',
    labelNames: ['queue'],
    buckets: [0.001, 0.01, 0.1, 1, 10],
    registers: [registry],
  });
  new Gauge({
    name: 'edgegroups_controller_queue_depth',
    help: 'Keys that wait to be reconciled.',
    labelNames: ['queue'],
    registers: [registry],
    collect() {
      this.reset();
      for (const [queue, { depth }] of Object.entries(leading ?? {})) this.set({ queue }, depth);
    },
  });

  function queuesFor(term: Term): Queues {
    const queueOf = (
      queue: keyof Queues,
      reconcile: (term: Term, key: string) => Promise<void>,
      laneOf: (key: string) => string | undefined = () => '',
    ): WorkQueue =>
      new WorkQueue({
        ...WORKERS,
        signal: term.signal,
        laneOf: (key) => laneOf(key) ?? '',
        async work(key) {
          const stopTimer = durations.startTimer({ queue });
          await reconcile(term, key).finally(stopTimer);
          reconciles.inc({ queue, result: 'done' });
        },
        onFailure(key, error) {
          const isStale = hasCode(error, 409) || (hasCode(error, 404) && error.status.details?.name === key);
          reconciles.inc({ queue, result: isStale ? 'stale' : 'error' });
          log[isStale ? 'debug' : 'warn'](
            { [queue]: key, error: messageOf(error) },
            'reconcile failed; retrying',
          );
        },
      });
    return {
      group: queueOf('group', reconcileGroup, (name) => fleet.groups.get(name)?.spec.cluster),
      node: queueOf('node', reconcileNode, (key) => key.split('/')[0]),
      set: queueOf('set', reconcileSet),
      host: queueOf('host', reconcileHost),
      service: queueOf('service', reconcileService),
      receipt: queueOf('receipt', reconcileReceipt, (name) => hostOfReceipt(term, name)),
      scan: queueOf('scan', scanHost, (host) => host),
      retained: queueOf('retained', reconcileRetained),
      binding: queueOf('binding', cleanUpAfterBinding),
      closed: queueOf('closed', reconcileClosedGroups, (host) => host),
      hostWork: queueOf('hostWork', releaseHostWork, (key) => key.split('/')[0]),
      works: queueOf('works', retryWorks),
      templates: queueOf('templates', retryTemplates),
    };
  }

  return async (signal, outageAt) => {
    setMaxListeners(0, signal);
    const term = new Term(settings, viewOf, signal);
    // A standby's caches may be behind what the last leader acted on, and would put an older value back.
    const shared = [fleet.storedGroups, fleet.sets, fleet.clusters].map((it) => it.catchUp());
    fleet.perHost(({ name }) => viewOf(name)?.distrustUntilCaughtUp(), signal);
    const own = [fleet.groups, term.services, term.policies, term.bindings].map((it) => it.whenSynced);
    await Promise.race([Promise.all([...shared, ...own]), aborted(signal)]);
    if (signal.aborted) return;
    leading = term.queues = queuesFor(term);
    startTriggers(term);
    startRetentionTriggers(term, outageAt);
    await aborted(signal);
    leading = undefined;
  };
}
