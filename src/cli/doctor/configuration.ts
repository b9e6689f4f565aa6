// The checks that need only Karmada's objects.
import { ESTIMATOR_CALLED_LEASE, GROUP_LABEL, HOST_LABEL } from '../../api/labels.js';
import { isOurHookConfiguration, type HookConfiguration } from '../../controller/install/install.js';
import { labelOf } from '../../kube/selectors.js';
import type { Cluster } from '../../kube/types.js';
import { CALLS_LAG_MS } from '../../server/estimator-calls.js';
import { joinTruncated } from '../../util/text.js';
import type { DoctorFinding, Installation } from './installation.js';

interface RegisteredHook {
  operation: string;
  group: string;
  version: string;
  kind: string;
}

const LUA_FIELDS: Record<string, string> = {
  InterpretReplica: 'replicaResource',
  ReviseReplica: 'replicaRevision',
  Retain: 'retention',
  AggregateStatus: 'statusAggregation',
  InterpretStatus: 'statusReflection',
  InterpretHealth: 'healthInterpretation',
  InterpretDependency: 'dependencyInterpretation',
};

const CLOCK_SKEW_MS = 60_000;

const nameOf = ({ metadata }: { metadata: { name: string } }): string => metadata.name;
const hostOf = (cluster: Cluster): string | undefined => labelOf(cluster.metadata.labels, HOST_LABEL);

export function isGroupCluster(cluster: Cluster): boolean {
  return labelOf(cluster.metadata.labels, GROUP_LABEL) !== undefined;
}

export function checkController({ groups, leaseRenewals }: Installation, now: number): DoctorFinding[] {
  const cure = 'start `edgegroups serve`, and read its log if it is running';
  if (!groups) return [{ cause: 'the NodeGroup CRD is not installed', cure }];
  const hasLeader = [...leaseRenewals].some(
    ([name, at]) =>
      /^edgegroups(-|$)/.test(name) && name !== ESTIMATOR_CALLED_LEASE && now - at < CLOCK_SKEW_MS,
  );
  return hasLeader ? [] : [{ cause: 'no replica has renewed its Lease in the last minute', cure }];
}

export function checkGroupConditions({ groups = [] }: Installation): DoctorFinding[] {
  return groups.flatMap(({ metadata: { name }, status }) =>
    (status?.conditions ?? [])
      .filter((it) => it.status === 'False' && ['Ready', 'OverridesValid'].includes(it.type))
      .map(({ type, message }) => ({
        cause: `the group ${name} has ${type}=False: ${message}`,
        cure: `see \`edgegroups describe ${name}\``,
      })),
  );
}

function hooksOf({ webhooks }: HookConfiguration): RegisteredHook[] {
  return webhooks
    .flatMap(({ rules = [] }) => rules)
    .flatMap(({ operations, apiGroups: [group = ''], apiVersions: [version = ''], kinds }) =>
      operations.flatMap((operation) => kinds.map((kind) => ({ operation, group, version, kind }))),
    );
}

function matchesHook({ rules = [] }: HookConfiguration['webhooks'][number], hook: RegisteredHook): boolean {
  const has = (list: string[], value: string): boolean => list.includes('*') || list.includes(value);
  return rules.some(
    (rule) =>
      has(rule.operations, hook.operation) &&
      has(rule.apiGroups, hook.group) &&
      has(rule.apiVersions, hook.version) &&
      has(rule.kinds, hook.kind),
  );
}

export function checkHookPrecedence({ hooks, customizations }: Installation): DoctorFinding[] {
  const ours = hooks.find(isOurHookConfiguration);
  if (!ours) return [];
  const ourHooks = hooksOf(ours);
  const precedenceFault = (competitor: string, shadowed: RegisteredHook[], cure: string): DoctorFinding[] => {
    const names = joinTruncated(shadowed.map(({ kind, operation }) => `${kind} ${operation}`));
    return shadowed.length > 0 ? [{ cause: `${competitor} outranks our hooks for ${names}`, cure }] : [];
  };
  const byLua = customizations.flatMap(({ metadata, spec: { target, customizations: scripts } }) =>
    precedenceFault(
      `the ResourceInterpreterCustomization ${metadata.name}`,
      ourHooks.filter(
        ({ group, version, kind, operation }) =>
          target.kind === kind &&
          target.apiVersion === (group ? `${group}/${version}` : version) &&
          scripts?.[LUA_FIELDS[operation] ?? ''] !== undefined,
      ),
      'delete it, or take those operations out of it',
    ),
  );
  // Karmada calls the webhook whose "<configuration>/<webhook>" sorts first.
  const byWebhooks = hooks
    .filter((other) => !isOurHookConfiguration(other) && `${nameOf(other)}/` < `${nameOf(ours)}/`)
    .flatMap((other) =>
      precedenceFault(
        `the ResourceInterpreterWebhookConfiguration ${nameOf(other)}`,
        ourHooks.filter((hook) => other.webhooks.some((webhook) => matchesHook(webhook, hook))),
        `narrow its rules, or give it a name that sorts after "${nameOf(ours)}"`,
      ),
    );
  return [...byLua, ...byWebhooks];
}

export function checkScheduler({ clusters, bindings, leaseRenewals }: Installation): DoctorFinding[] {
  const groups = new Set(clusters.filter(isGroupCluster).map(nameOf));
  const calledAt = leaseRenewals.get(ESTIMATOR_CALLED_LEASE) ?? 0;
  const unestimated = bindings.filter(
    ({ spec, status }) =>
      (spec.replicas ?? 0) > 0 &&
      spec.clusters?.some(({ name }) => groups.has(name)) &&
      Date.parse(status?.lastScheduledTime ?? '') > calledAt + CALLS_LAG_MS + CLOCK_SKEW_MS,
  );
  if (unestimated.length === 0) return [];
  return [
    {
      cause: `karmada-scheduler placed ${joinTruncated(unestimated.map(nameOf))} without calling the estimator`,
      cure: 'run it with --enable-scheduler-estimator (Helm: scheduler.enableSchedulerEstimator), and a client certificate signed by our ca.crt',
    },
  ];
}

export function checkResourceModels({ clusters }: Installation): DoctorFinding[] {
  return clusters
    .filter((cluster) => isGroupCluster(cluster) && (cluster.spec.resourceModels ?? []).length > 0)
    .map(nameOf)
    .map((name) => ({
      cause: `the Cluster ${name} has resource models, which cap its estimates`,
      cure: `stop whatever sets them, then: kubectl patch cluster ${name} --type merge -p '{"spec":{"resourceModels":null}}'`,
    }));
}

export function checkHostTaints({ clusters }: Installation): DoctorFinding[] {
  const hosts = new Set(clusters.map(hostOf));
  return clusters
    .filter((cluster) => hosts.has(nameOf(cluster)))
    .filter(({ spec }) => !spec.taints?.some(({ key }) => !key.startsWith('cluster.karmada.io/')))
    .map(nameOf)
    .map((name) => ({
      cause: `the host ${name} is not tainted, so a policy with no clusterAffinity deploys both to it and to its groups`,
      cure: `karmadactl taint clusters ${name} edgegroups.dev/host=true:NoSchedule`,
    }));
}

export function checkSharedCrds({ clusters, clusterBindings }: Installation): DoctorFinding[] {
  const hostByGroup = new Map(clusters.map((cluster) => [nameOf(cluster), hostOf(cluster)]));
  return clusterBindings
    .filter(({ spec }) => spec.resource.kind === 'CustomResourceDefinition')
    .flatMap(({ spec }) => {
      const targets = (spec.clusters ?? []).map(({ name }) => name);
      const hosts = new Set(targets.map((name) => hostByGroup.get(name)));
      return targets
        .filter((name) => hosts.has(name))
        .map((host) => ({
          cause: `the CRD ${spec.resource.name} is sent both to the host ${host} and to its groups: Karmada writes the host's copy directly, so the two can overwrite each other`,
          cure: `take ${host} out of its policy; the CRD stays for the groups`,
        }));
    });
}
