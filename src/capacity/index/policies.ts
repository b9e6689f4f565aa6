// The host's objects, other than nodes and pods, that decide whether a pod is admitted and where it can go.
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

export type LimitRange = Stored<k8s.V1LimitRange>;
export type ResourceQuota = Stored<k8s.V1ResourceQuota>;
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
  /** Undefined until the quota controller has counted. */
  used: Record<string, string> | undefined;
}

export interface Claim {
  /** The volume that it is bound to. */
  volume: string | undefined;
  isForOnePod: boolean;
  /** When its workload left, if it is kept. */
  keptSince: string | undefined;
}

interface Following {
  synced: boolean;
  ageMs(): number;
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

export class Policies {
  readonly informers: Following[] = [];
  readonly namespaces;
  readonly volumes;
  readonly claims;
  readonly runtimeClasses;
  /** Of each ReplicaSet. A Deployment's current one has the highest. */
  readonly revisions;
  readonly limitRanges = new SetMap<{ namespace: string; limits: LimitRangeItem[] }>();
  readonly quotas = new SetMap<Quota>();
  readonly #defaultPriorityClasses;

  constructor(source: Source, signal: AbortSignal) {
    const follow = <Kept, T extends KubeObject>(
      of: Resource<T>,
      keep: (object: T) => Kept | undefined,
    ): Informer<Kept, T> => {
      const informer = new Informer(source, of, { transform: keep, signal });
      this.informers.push(informer);
      return informer;
    };
    this.namespaces = follow(NAMESPACES, ({ metadata }) => metadata.labels);
    this.volumes = follow(VOLUMES, ({ metadata, spec }) => ({
      nodeAffinity: spec?.nodeAffinity?.required,
      labels: metadata.labels,
    }));
    this.claims = follow(VOLUME_CLAIMS, ({ metadata, spec }): Claim => ({
      keptSince: keptRecordOf(metadata)?.since,
      volume: spec?.volumeName || undefined,
      isForOnePod: spec?.accessModes?.includes('ReadWriteOncePod') === true,
    }));
    this.runtimeClasses = follow(RUNTIME_CLASSES, ({ overhead, scheduling }) => ({ overhead, scheduling }));
    this.#defaultPriorityClasses = follow(PRIORITY_CLASSES, (it) =>
      it.globalDefault ? it.metadata.name : undefined,
    );
    this.revisions = follow(
      REPLICA_SETS,
      ({ metadata }) => Number(labelOf(metadata.annotations, 'deployment.kubernetes.io/revision')) || 0,
    );
    const byNamespace =
      <Kept extends { namespace: string }>(index: SetMap<Kept>) =>
      (previous?: Kept, current?: Kept): void => {
        if (previous) setPresence(index, previous.namespace, previous, false);
        if (current) setPresence(index, current.namespace, current, true);
      };
    follow(QUOTAS, quotaOf).onChange(byNamespace(this.quotas));
    follow(LIMIT_RANGES, ({ metadata: { namespace = '' }, spec }) => ({
      namespace,
      limits: spec?.limits ?? [],
    })).onChange(byNamespace(this.limitRanges));
  }

  get defaultPriorityClass(): string | undefined {
    return this.#defaultPriorityClasses.values().next().value as string | undefined;
  }

  /** A namespace that is not there yet will at least be labelled with its name. */
  labelsOfNamespace(name: string): Labels {
    return this.namespaces.get(name) ?? { [NAME_LABEL]: name };
  }
}
