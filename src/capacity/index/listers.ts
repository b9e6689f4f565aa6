// Caches of the host's objects, other than nodes and pods, that decide whether a pod is admitted and where it can go.
import type * as k8s from '@kubernetes/client-node';
import { keptRecordOf } from '../../api/kept-claims.js';
import { Informer } from '../../kube/informer.js';
import { NAMESPACES, REPLICA_SETS, resource, VOLUME_CLAIMS, type Resource } from '../../kube/resources.js';
import { labelOf } from '../../kube/selectors.js';
import type { Source } from '../../kube/source.js';
import type { KubeObject, Labels, Stored, Wire } from '../../kube/types.js';
import { NAME_LABEL } from '../../kube/well-known.js';
import { setPresence } from '../../util/collections.js';
import { SetMap } from '../../util/set-map.js';

type LimitRange = Stored<k8s.V1LimitRange>;
type ResourceQuota = Stored<k8s.V1ResourceQuota>;
export type NodeSelector = Wire<k8s.V1NodeSelector>;
export type LimitRangeItem = Wire<k8s.V1LimitRangeItem>;

const LIMIT_RANGES = resource<LimitRange>('v1', 'LimitRange', 'limitranges');
const QUOTAS = resource<ResourceQuota>('v1', 'ResourceQuota', 'resourcequotas');
const VOLUMES = resource<Stored<k8s.V1PersistentVolume>>('v1', 'PersistentVolume', 'persistentvolumes');
const RUNTIME_CLASSES = resource<Stored<k8s.V1RuntimeClass>>(
  'node.k8s.io/v1',
  'RuntimeClass',
  'runtimeclasses',
);
const PRIORITY_CLASSES = resource<Stored<k8s.V1PriorityClass>>(
  'scheduling.k8s.io/v1',
  'PriorityClass',
  'priorityclasses',
);

export interface Quota {
  name: string;
  namespace: string;
  scopes: Wire<k8s.V1ScopedResourceSelectorRequirement>[];
  hard: Record<string, string>;
  /** Undefined until the quota controller has written the status. */
  used: Record<string, string> | undefined;
}

interface ClaimInfo {
  /** The volume that it is bound to. */
  volume: string | undefined;
  isReadWriteOncePod: boolean;
  /** For a claim that was kept after its workload left the group: when that happened. */
  keptSince: string | undefined;
}

function quotaOf({ metadata: { name, namespace = '' }, spec, status }: ResourceQuota): Quota {
  const scopes = (spec?.scopes ?? []).map((scopeName) => ({ scopeName, operator: 'Exists' }));
  return {
    name,
    namespace,
    scopes: [...scopes, ...(spec?.scopeSelector?.matchExpressions ?? [])],
    hard: spec?.hard ?? status?.hard ?? {},
    used: status?.used,
  };
}

export class HostListers {
  readonly informers: Pick<Informer<unknown>, 'synced' | 'ageMs'>[] = [];
  readonly namespaces;
  readonly volumes;
  readonly claims;
  readonly runtimeClasses;
  /** Each ReplicaSet's revision. A Deployment's current ReplicaSet has the highest. */
  readonly revisions;
  readonly limitRanges = new SetMap<{ namespace: string; limits: LimitRangeItem[] }>();
  readonly quotas = new SetMap<Quota>();
  readonly #defaultPriorityClasses;

  constructor(source: Source, signal: AbortSignal) {
    const watch = <Cached, T extends KubeObject>(
      type: Resource<T>,
      transform: (object: T) => Cached | undefined,
    ): Informer<Cached, T> => {
      const informer = new Informer(source, type, { transform, signal });
      this.informers.push(informer);
      return informer;
    };
    this.namespaces = watch(NAMESPACES, ({ metadata }) => metadata.labels);
    this.volumes = watch(VOLUMES, ({ metadata, spec }) => ({
      nodeAffinity: spec?.nodeAffinity?.required,
      labels: metadata.labels,
    }));
    this.claims = watch(VOLUME_CLAIMS, ({ metadata, spec }): ClaimInfo => ({
      keptSince: keptRecordOf(metadata)?.since,
      volume: spec?.volumeName || undefined,
      isReadWriteOncePod: spec?.accessModes?.includes('ReadWriteOncePod') === true,
    }));
    this.runtimeClasses = watch(RUNTIME_CLASSES, ({ overhead, scheduling }) => ({ overhead, scheduling }));
    this.#defaultPriorityClasses = watch(PRIORITY_CLASSES, (it) =>
      it.globalDefault ? it.metadata.name : undefined,
    );
    this.revisions = watch(
      REPLICA_SETS,
      ({ metadata }) => Number(labelOf(metadata.annotations, 'deployment.kubernetes.io/revision')) || 0,
    );
    const byNamespace =
      <Cached extends { namespace: string }>(index: SetMap<Cached>) =>
      (previous?: Cached, current?: Cached): void => {
        if (previous) setPresence(index, previous.namespace, previous, false);
        if (current) setPresence(index, current.namespace, current, true);
      };
    watch(QUOTAS, quotaOf).onChange(byNamespace(this.quotas));
    watch(LIMIT_RANGES, ({ metadata: { namespace = '' }, spec }) => ({
      namespace,
      limits: spec?.limits ?? [],
    })).onChange(byNamespace(this.limitRanges));
  }

  get defaultPriorityClass(): string | undefined {
    return this.#defaultPriorityClasses.values().next().value as string | undefined;
  }

  /** A namespace that does not exist yet will have at least the label with its name. */
  labelsOfNamespace(name: string): Labels {
    return this.namespaces.get(name) ?? { [NAME_LABEL]: name };
  }
}
