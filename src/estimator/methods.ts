// The estimator's three methods, independent of gRPC.
import type { TargetCluster } from '../capacity/admission/admission.js';
import type { WorkloadTemplate } from '../capacity/admission/templates.js';
import type { WorkloadName } from '../capacity/cluster-source.js';
import type { PlacementRule } from '../capacity/rules/rule.js';
import { estimateReplicas, estimateSets, unschedulableReplicas } from '../capacity/solver/estimate.js';
import type { Component } from '../capacity/solver/incoming-pods.js';
import type { PodSpec } from '../kube/types.js';
import { mergeRequest } from './merge-request.js';
import {
  podSpecOfRequest,
  type EstimatorMethod,
  type WireAssumed,
  type WireComponent,
  type WireRequests,
  type WireRequirements,
} from './wire.js';

/** A validated request. It computes its answer once the cluster and the workload's template are known. */
export type ParsedRequest = (
  cluster: TargetCluster,
  rules: readonly PlacementRule[],
  template: WorkloadTemplate | undefined,
) => number;

// Far above what Karmada sends. They bound the time that one call can take.
const MAX_COMPONENTS = 32;
const MAX_ASSUMED_WORKLOADS = 10_000;
const MAX_CONSTRAINTS = 1000;

function countConstraints({ affinity, nodeSelector, containers, tolerations = [] }: PodSpec): number {
  const terms =
    affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms ?? [];
  const inTerms = terms.reduce(
    (sum, { matchExpressions = [], matchFields = [] }) =>
      sum + 1 + matchExpressions.length + matchFields.length,
    0,
  );
  const keys = Object.keys({ ...nodeSelector, ...containers[0]?.resources?.requests });
  return inTerms + keys.length + tolerations.length;
}

function templateOfRequest(
  requirements: WireRequirements | null,
  namespace: string,
  name: string,
): WorkloadTemplate {
  const spec = podSpecOfRequest(requirements);
  if (countConstraints(spec) > MAX_CONSTRAINTS)
    throw new Error(`a pod has more than ${MAX_CONSTRAINTS} resources, selector terms and tolerations`);
  return { namespace, name, labels: {}, spec, fromRequestOnly: true };
}

function componentsOf(components: WireComponent[], namespace: string): Component[] {
  if (components.length > MAX_COMPONENTS)
    throw new Error(`a workload has more than ${MAX_COMPONENTS} components`);
  return components.map(({ name, replicas, replicaRequirements }) => {
    if (replicas < 0) throw new Error(`a component has ${replicas} replicas`);
    return { template: templateOfRequest(replicaRequirements, namespace, name), replicas };
  });
}

function assumedOf(workloads: WireAssumed[]): Component[][] {
  if (workloads.length > MAX_ASSUMED_WORKLOADS)
    throw new Error(`more than ${MAX_ASSUMED_WORKLOADS} workloads are assumed`);
  return workloads.map(({ components, namespace }) => componentsOf(components, namespace));
}

function withTemplate(component: Component, template: WorkloadTemplate): Component {
  return { ...component, template: mergeRequest(template, component.template.spec) };
}

/** The assumed workloads can include this workload's own earlier assignment, whose template is known. */
function withOwnTemplate(assumed: Component[][], template: WorkloadTemplate | undefined): Component[][] {
  if (!template) return assumed;
  const isSame = ({ template: it }: Component): boolean =>
    it.name === template.name && it.namespace === template.namespace;
  return assumed.map((components) => components.map((it) => (isSame(it) ? withTemplate(it, template) : it)));
}

/** Each throws if the request is invalid. */
export const REQUEST_PARSERS: {
  [M in EstimatorMethod]: (request: WireRequests[M], workload: WorkloadName | undefined) => ParsedRequest;
} = {
  MaxAvailableReplicas({ replicaRequirements, assumedWorkloads }, workload) {
    const namespace = workload?.namespace || (replicaRequirements?.namespace ?? '');
    const requested = templateOfRequest(replicaRequirements, namespace, workload?.name ?? '');
    const assumed = assumedOf(assumedWorkloads);
    return (cluster, rules, template) => {
      const pod = template ? mergeRequest(template, requested.spec) : requested;
      return estimateReplicas(cluster, pod, { rules, assumed: withOwnTemplate(assumed, template) }).replicas;
    };
  },

  MaxAvailableComponentSets(request, workload) {
    const components = componentsOf(request.components, request.namespace || (workload?.namespace ?? ''));
    if (components.length === 0) throw new Error('the request has no components');
    const assumed = assumedOf(request.assumedWorkloads);
    return (cluster, rules, template) => {
      const known =
        template && components.length === 1 ? components.map((it) => withTemplate(it, template)) : components;
      return estimateSets(cluster, known, { rules, assumed: withOwnTemplate(assumed, template) });
    };
  },

  GetUnschedulableReplicas({ resource, unschedulableThreshold }) {
    if (resource?.kind !== 'Deployment' && resource?.kind !== 'StatefulSet')
      throw new Error('only the replicas of a Deployment or a StatefulSet can be counted');
    const thresholdMs = Math.max(0, Number(unschedulableThreshold.toString()) / 1e6);
    return (cluster) => unschedulableReplicas(cluster, resource, Date.now() - thresholdMs);
  },
};
