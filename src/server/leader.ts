// What only the elected replica does: it installs the CRDs, rights and hooks, and runs the controller.
import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import { isDeepStrictEqual } from 'node:util';
import { Gauge } from 'prom-client';
import { createController, type ControllerSettings } from '../controller/controller.js';
import { syncAdmissionPolicies } from '../controller/install/admission-policies.js';
import {
  applyRbac,
  applyCrds,
  installationName,
  membersThatCannotReachHooks,
  registerHooks,
  type HookRegistration,
} from '../controller/install/install.js';
import { hasCode } from '../kube/errors.js';
import { LeaderElection } from '../kube/leader-election.js';
import { messageOf } from '../util/errors.js';
import { aborted, retryWithBackoff, sleep } from '../util/waiting.js';

export interface LeaderSettings extends ControllerSettings {
  hosts?: string;
  webhookPort: number;
}

/** Takes part in leader election until `stop` aborts. `whenReady` resolves once this replica takes traffic. */
export type RunForLeader = (whenReady: Promise<void>, stop: AbortSignal) => Promise<void>;

const HOOKS_RESYNC_MS = 1000;

export function createLeader(settings: LeaderSettings): RunForLeader {
  const { fleet, log, registry, ca, namespace } = settings;
  const name = installationName(settings);
  const reconcile = createController(settings);
  const election = new LeaderElection(
    fleet.karmada,
    { namespace, name, identity: `${hostname()}_${randomUUID()}` },
    log,
  );
  const isLeader = new Gauge({
    name: 'edgegroups_leader',
    help: '1 on the replica that runs the controller.',
    registers: [registry],
  });
  const warn = (error: unknown): void =>
    log.warn({ error: messageOf(error) }, 'could not apply webhook-config');

  async function install(): Promise<void> {
    await applyCrds(fleet.karmada);
    await applyRbac(fleet.karmada, namespace).catch((error: unknown) => {
      // Our own ServiceAccount may not change its rights. `edgegroups credentials` has applied them.
      if (!hasCode(error, 403)) throw error;
    });
  }

  async function keepHooksRegistered(leading: AbortSignal): Promise<void> {
    // Karmada cannot reach an installation inside an edge cluster, and an unreachable hook stalls every cluster.
    if (settings.localHost !== undefined) return;
    const url = `https://${settings.advertiseHost}:${settings.webhookPort}/interpret`;
    let registered: HookRegistration | undefined;
    do {
      const outOfReach = membersThatCannotReachHooks(settings.advertiseHost, fleet.clusters.values());
      const wanted = { name, url, ca: ca.current(), controlPlaneOnly: outOfReach.length > 0 };
      if (isDeepStrictEqual(wanted, registered)) continue;
      await retryWithBackoff(() => registerHooks(fleet.karmada, wanted), warn, leading);
      registered = wanted;
      log.info({ url, pullMembersOutOfReach: outOfReach }, 'registered the hooks');
    } while (await sleep(HOOKS_RESYNC_MS, leading));
  }

  async function lead(whenReady: Promise<void>, leading: AbortSignal): Promise<void> {
    isLeader.set(1);
    // If the last leader stopped before this process began, the service was down in between.
    const renewedAt = election.lastRenewedByOther;
    const outageAt = renewedAt !== undefined && renewedAt < performance.timeOrigin ? renewedAt : undefined;
    try {
      await retryWithBackoff(install, warn, leading);
      await Promise.race([whenReady, aborted(leading)]);
      if (leading.aborted) return;
      syncAdmissionPolicies(fleet, log, leading);
      await Promise.all([keepHooksRegistered(leading), reconcile(leading, outageAt)]);
    } finally {
      isLeader.set(0);
    }
  }

  return (whenReady, stop) => election.run((leading) => lead(whenReady, leading), stop);
}
