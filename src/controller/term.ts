import { GROUP_FINALIZER, GROUP_LABEL } from '../api/labels.js';
import type { NodeGroup } from '../api/node-group.js';
import { receiptIn, type Receipt } from '../api/receipts.js';
import type { Fleet } from '../fleet/fleet.js';
import type { Client } from '../kube/client.js';
import { Informer, withoutManagedFields } from '../kube/informer.js';
import type { Binding } from '../kube/karmada/bindings.js';
import { LEASES, type Lease } from '../kube/leader-election.js';
import { hasFinalizer } from '../kube/objects.js';
import { SECRETS, SERVICES } from '../kube/resources.js';
import { labelOf } from '../kube/selectors.js';
import { indexBy } from '../kube/store.js';
import type { ObjectMeta, Secret, Service } from '../kube/types.js';
import type { WorkQueue } from '../kube/work-queue.js';
import { originOfPolicy, OVERRIDE_POLICIES, type OverridePolicy } from '../overrides/policies.js';
import { SetMap } from '../util/set-map.js';
import { sleep } from '../util/waiting.js';
import { BindingCache } from './binding-cache.js';
import type { Copy } from './copies.js';
import type { HostView } from './host-view.js';
import type { Recovery } from './retries.js';
import type { ControllerSettings } from './settings.js';

/** Each reconciler says what its keys are. */
export type Queues = Record<
  | 'group'
  | 'set'
  | 'node'
  | 'host'
  | 'service'
  | 'receipt'
  | 'scan'
  | 'retained'
  | 'binding'
  | 'closed'
  | 'hostWork'
  | 'works'
  | 'templates',
  WorkQueue
>;

export interface KnownReceipt {
  receipt: Receipt;
  lease: ObjectMeta;
  /** As performance.now(). */
  knownSince: number;
}

const SECRETS_PATIENCE_MS = 10_000;

/** What the reconcilers share while this replica leads. Nothing in it is needed to resume after a crash. */
export class Term {
  readonly fleet: Fleet;
  readonly karmada: Client;
  readonly services: Informer<Service, Service>;
  readonly policies: Informer<OverridePolicy, OverridePolicy>;
  readonly receipts: Informer<KnownReceipt, Lease>;
  readonly bindings: BindingCache;
  readonly groupsOfHost: (host: string) => NodeGroup[];
  readonly policiesOfGroup: (group: string) => OverridePolicy[];
  /** The policies, in whichever group, that come from this group's overrides. */
  readonly policiesFrom: (source: string) => OverridePolicy[];
  /** By group, as performance.now(). */
  readonly statusWrittenAt = new Map<string, number>();
  readonly policiesWrittenAt = new Map<string, number>();
  /** By binding: the retained copies that are not yet taken up or removed. */
  readonly retainedCopies = new SetMap<Copy>();
  /** The returning groups whose retained copies have been found. */
  readonly scannedGroups = new Set<string>();
  /** By id: the last state of each binding that was deleted or has lost a group. */
  readonly changedBindings = new Map<string, Binding>();
  /** By group. */
  readonly recoveries = new Map<string, Recovery>();
  /** As Date.now(), until the templates have been retried. */
  hooksDownSince: number | undefined;
  /** Set once the caches are filled, before any reconciler runs. */
  queues!: Queues;
  onSecret?: (secret: Secret) => void;
  readonly #secrets = new Map<string, Informer<Secret, Secret>>();

  constructor(
    readonly settings: ControllerSettings,
    readonly viewOf: (host: string) => HostView | undefined,
    readonly signal: AbortSignal,
  ) {
    const { fleet, namespace } = settings;
    const options = { transform: withoutManagedFields, signal };
    this.fleet = fleet;
    this.karmada = fleet.karmada;
    this.services = new Informer(fleet.karmadaSource, SERVICES, { ...options, namespace });
    this.policies = new Informer<OverridePolicy, OverridePolicy>(fleet.karmadaSource, OVERRIDE_POLICIES, {
      ...options,
      labelSelector: GROUP_LABEL,
    });
    this.receipts = new Informer(fleet.karmadaSource, LEASES, {
      namespace,
      labelSelector: GROUP_LABEL,
      signal,
      transform(lease) {
        const receipt = receiptIn(lease);
        return (
          receipt && { receipt, lease: withoutManagedFields(lease).metadata, knownSince: performance.now() }
        );
      },
    });
    this.bindings = new BindingCache(fleet.karmadaSource, signal);
    this.policiesFrom = indexBy(this.policies, (policy) => originOfPolicy(policy).source, signal);
    this.groupsOfHost = indexBy(fleet.groups, ({ spec }) => spec.cluster, signal);
    this.policiesOfGroup = indexBy(
      this.policies,
      ({ metadata }) => labelOf(metadata.labels, GROUP_LABEL),
      signal,
    );
  }

  /** An installation inside a host serves Pull groups, and a central one Push groups. */
  get syncMode(): 'Push' | 'Pull' {
    return this.settings.localHost === undefined ? 'Push' : 'Pull';
  }

  /** Whether this installation has taken the group on. */
  serves(group: NodeGroup | undefined): group is NodeGroup {
    return (
      group !== undefined &&
      hasFinalizer(group, GROUP_FINALIZER) &&
      (group.spec.syncMode ?? 'Push') === this.syncMode &&
      this.fleet.isOurs(group.spec.cluster)
    );
  }

  groupOn(host: string, name: string): NodeGroup | undefined {
    const group = this.fleet.groups.get(name);
    return group?.spec.cluster === host ? group : undefined;
  }

  gatewayUrlOf(group: string): string {
    return `https://${this.settings.advertiseHost}:${this.settings.gatewayPort}/groups/${group}`;
  }

  async secretsIn(namespace: string): Promise<Informer<Secret, Secret>> {
    const { signal } = this;
    let secrets = this.#secrets.get(namespace);
    if (!secrets) {
      secrets = new Informer(this.fleet.karmadaSource, SECRETS, {
        transform: withoutManagedFields,
        namespace,
        signal,
      });
      secrets.onChange((previous, current) => this.onSecret?.((current ?? previous) as Secret));
      this.#secrets.set(namespace, secrets);
    }
    if (!secrets.synced) await Promise.race([secrets.whenSynced, sleep(SECRETS_PATIENCE_MS, signal)]);
    if (!secrets.synced) throw new Obstacle('NoCredentials', `the Secrets in ${namespace} cannot be listed`);
    return secrets;
  }
}

/** Why a group cannot go on for now. It becomes the reason and message of the condition Ready. */
export class Obstacle extends Error {
  constructor(
    readonly reason: string,
    message: string,
  ) {
    super(message);
  }
}
