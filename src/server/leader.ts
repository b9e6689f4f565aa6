import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import { isDeepStrictEqual } from 'node:util';
import { Gauge } from 'prom-client';
import { createController, type ControllerSettings } from '../controller/controller.js';
import { keepAdmissionPolicies } from '../controller/install/admission-policies.js';
import {
  applyAccess,
  applyCrds,
  installationName,
  membersOutOfReach,
  registerHooks,
  type Registration,
} from '../controller/install/install.js';
import { hasCode } from '../kube/errors.js';
import { LeaderElection } from '../kube/leader-election.js';
import { messageOf } from '../util/errors.js';
import { aborted, retryWithBackoff, sleep } from '../util/waiting.js';

export interface LeaderSettings extends ControllerSettings {
  hosts?: string;
  webhookPort: number;
  /** Settles once this replica takes traffic. */
  whenReady: Promise<void>;
}

const RECONSIDER_HOOKS_MS = 1000;

/** Stands for election. As leader: installs webhook-config/, and runs the controller. */
export async function runForLeader(settings: LeaderSettings, stop: AbortSignal): Promise<void> {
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
  const complain = (error: unknown): void =>
    log.warn({ error: messageOf(error) }, 'could not apply webhook-config');

  async function install(): Promise<void> {
    await applyCrds(fleet.karmada);
    await applyAccess(fleet.karmada, namespace).catch((error: unknown) => {
      // The account that it describes may not change its own rights: `edgegroups credentials` has applied them.
      if (!hasCode(error, 403)) throw error;
    });
  }

  async function keepHooksRegistered(term: AbortSignal): Promise<void> {
    // Karmada cannot reach an installation inside an edge cluster, and an unreachable hook stalls every cluster.
    if (settings.localHost !== undefined) return;
    const url = `https://${settings.advertiseHost}:${settings.webhookPort}/interpret`;
    let registered: Registration | undefined;
    do {
      const outOfReach = membersOutOfReach(settings.advertiseHost, fleet.clusters.values());
      const wanted = { name, url, ca: ca.current(), controlPlaneOnly: outOfReach.length > 0 };
      if (isDeepStrictEqual(wanted, registered)) continue;
      await retryWithBackoff(() => registerHooks(fleet.karmada, wanted), complain, term);
      registered = wanted;
      log.info({ url, pullMembersOutOfReach: outOfReach }, 'registered the hooks');
    } while (await sleep(RECONSIDER_HOOKS_MS, term));
  }

  async function lead(term: AbortSignal): Promise<void> {
    isLeader.set(1);
    // If the last leader went before this process began, nobody served in between.
    const renewedAt = election.lastRenewedByOther;
    const outageAt = renewedAt !== undefined && renewedAt < performance.timeOrigin ? renewedAt : undefined;
    try {
      await retryWithBackoff(install, complain, term);
      await Promise.race([settings.whenReady, aborted(term)]);
      if (term.aborted) return;
      keepAdmissionPolicies(fleet, log, term);
      await Promise.all([keepHooksRegistered(term), reconcile(term, outageAt)]);
    } finally {
      isLeader.set(0);
    }
  }

  await election.run(lead, stop);
}
