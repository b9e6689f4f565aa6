// A request and a template describe one pod. They differ if the workload has changed in between, or if a
// custom interpreter made the request. Then the request decides what it can say, and the template the rest.
import { isDeepStrictEqual } from 'node:util';
import type { Template } from '../capacity/admission/admission.js';
import { demandOf } from '../capacity/index/amounts.js';
import type { Container, PodSpec } from '../kube/types.js';

/** Karmada 1.18 takes sidecars for init containers, and overlooks a pod's own resources. */
function asKarmadaSees(spec: PodSpec): PodSpec {
  const initContainers = spec.initContainers?.map(({ restartPolicy, ...container }) => container);
  return { ...spec, initContainers, resources: undefined };
}

function withRequestsOf(asked: PodSpec, spec: PodSpec): PodSpec {
  const demand = demandOf(asked);
  const agrees = (it: PodSpec): boolean => isDeepStrictEqual(demand, demandOf(it));
  // Requirements with no resources say nothing about them.
  if (demand.size === 1 || agrees(spec) || agrees(asKarmadaSees(spec))) return spec;
  const requests = asked.containers[0]?.resources?.requests;
  const emptied = (container: Container): Container => ({ ...container, resources: undefined });
  return {
    ...spec,
    containers: spec.containers.map((it, i) => (i === 0 ? { ...it, resources: { requests } } : emptied(it))),
    initContainers: spec.initContainers?.map(emptied),
  };
}

export function reconciled(template: Template, asked: PodSpec): Template {
  const spec = withRequestsOf(asked, template.spec);
  // The containers' own resources are unknown if the request has replaced them.
  const isSketch = spec !== template.spec;
  const { nodeSelector, tolerations } = asked;
  if (!nodeSelector) return isSketch ? { ...template, spec, isSketch } : template;
  const affinity = { ...spec.affinity, ...asked.affinity };
  return { ...template, spec: { ...spec, nodeSelector, tolerations, affinity }, isSketch };
}
