// What each method means. Nothing here knows of gRPC.
import type { TargetCluster, Template } from '../capacity/admission/admission.js';
import type { Rule } from '../capacity/rules/rule.js';
import type { Component } from '../capacity/solver/arrivals.js';
import { estimateReplicas, estimateSets, unschedulableReplicas } from '../capacity/solver/estimate.js';
import { reconciled } from './reconcile.js';
import {
  specOf,
  type Method,
  type Requests,
  type WireAssumed,
  type WireComponent,
  type WireRequirements,
  type WorkloadName,
} from './wire.js';

/** A request that has been read, and waits for the cluster and the template that it is about. */
export type Question = (
  place: TargetCluster,
  rules: readonly Rule[],
  template: Template | undefined,
) => number;

// Far above what Karmada sends. They bound the time that one call can take.
const MOST_COMPONENTS = 32;
const MOST_ASSUMED = 10_000;
const MOST_CONDITIONS = 1000;

function sketchOf(requirements: WireRequirements | null, namespace: string, name: string): Template {
  const spec = specOf(requirements);
  const terms =
    spec.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms ?? [];
  const conditions = terms.reduce(
    (sum, it) => sum + 1 + (it.matchExpressions?.length ?? 0) + (it.matchFields?.length ?? 0),
    Object.keys({ ...spec.nodeSelector, ...spec.containers[0]?.resources?.requests }).length +
      (spec.tolerations?.length ?? 0),
  );
  if (conditions > MOST_CONDITIONS)
    throw new Error(`a pod has more than ${MOST_CONDITIONS} resources, selector terms and tolerations`);
  return { namespace, name, labels: {}, spec, isSketch: true };
}

function componentsOf(components: WireComponent[], namespace: string): Component[] {
  if (components.length > MOST_COMPONENTS)
    throw new Error(`a workload has more than ${MOST_COMPONENTS} components`);
  return components.map(({ name, replicas, replicaRequirements }) => {
    if (replicas < 0) throw new Error(`a component has ${replicas} replicas`);
    return { template: sketchOf(replicaRequirements, namespace, name), replicas };
  });
}

function assumedOf(workloads: WireAssumed[]): Component[][] {
  if (workloads.length > MOST_ASSUMED) throw new Error(`more than ${MOST_ASSUMED} workloads are assumed`);
  return workloads.map(({ components, namespace }) => componentsOf(components, namespace));
}

function filledIn(component: Component, template: Template): Component {
  return { ...component, template: reconciled(template, component.template.spec) };
}

/** A workload's own earlier assignment is among the assumed ones, and has the same template. */
function knowing(assumed: Component[][], template: Template | undefined): Component[][] {
  if (!template) return assumed;
  const isSame = ({ template: it }: Component): boolean =>
    it.name === template.name && it.namespace === template.namespace;
  return assumed.map((components) => components.map((it) => (isSame(it) ? filledIn(it, template) : it)));
}

/** Each throws if the request makes no sense. */
export const QUESTIONS: {
  [M in Method]: (request: Requests[M], workload: WorkloadName | undefined) => Question;
} = {
  MaxAvailableReplicas({ replicaRequirements, assumedWorkloads }, workload) {
    const namespace = workload?.namespace || (replicaRequirements?.namespace ?? '');
    const sketch = sketchOf(replicaRequirements, namespace, workload?.name ?? '');
    const assumed = assumedOf(assumedWorkloads);
    return (place, rules, template) => {
      const pod = template ? reconciled(template, sketch.spec) : sketch;
      return estimateReplicas(place, pod, { rules, assumed: knowing(assumed, template) }).replicas;
    };
  },

  MaxAvailableComponentSets(request, workload) {
    const components = componentsOf(request.components, request.namespace || (workload?.namespace ?? ''));
    if (components.length === 0) throw new Error('the request has no components');
    const assumed = assumedOf(request.assumedWorkloads);
    return (place, rules, template) => {
      const known =
        template && components.length === 1 ? components.map((it) => filledIn(it, template)) : components;
      return estimateSets(place, known, { rules, assumed: knowing(assumed, template) });
    };
  },

  GetUnschedulableReplicas({ resource, unschedulableThreshold }) {
    if (resource?.kind !== 'Deployment' && resource?.kind !== 'StatefulSet')
      throw new Error('only the replicas of a Deployment or a StatefulSet can be counted');
    const thresholdMs = Math.max(0, Number(unschedulableThreshold.toString()) / 1e6);
    return (place) => unschedulableReplicas(place, resource, Date.now() - thresholdMs);
  },
};
