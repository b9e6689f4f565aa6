// A request and a template describe one pod. They differ if the workload changed in between, or if a custom
// interpreter built the request. Only the fields that differ are taken from the request, so that rules
// otherwise see the template exactly as `estimate` shows it to them.
import { isDeepStrictEqual } from 'node:util';
import type { WorkloadTemplate } from '../capacity/admission/templates.js';
import { demandOf } from '../capacity/index/amounts.js';
import type { Requirement } from '../kube/selectors.js';
import type { Container, PodSpec } from '../kube/types.js';

/** Karmada 1.18 treats sidecars as init containers, and ignores pod-level resources. */
function asKarmadaSees(spec: PodSpec): PodSpec {
  const initContainers = spec.initContainers?.map(({ restartPolicy, ...container }) => container);
  return { ...spec, initContainers, resources: undefined };
}

function mergeResources(spec: PodSpec, request: PodSpec): PodSpec {
  const demand = demandOf(request);
  const agrees = (it: PodSpec): boolean => isDeepStrictEqual(demand, demandOf(it));
  // A demand always includes `pods`. If that is all, the request says nothing about resources.
  if (demand.size === 1 || agrees(spec) || agrees(asKarmadaSees(spec))) return spec;
  const requests = request.containers[0]?.resources?.requests;
  const emptied = (container: Container): Container => ({ ...container, resources: undefined });
  return {
    ...spec,
    containers: spec.containers.map((it, i) => (i === 0 ? { ...it, resources: { requests } } : emptied(it))),
    initContainers: spec.initContainers?.map(emptied),
  };
}

// Protobuf does not tell an absent field from an empty one, so these two keys do not either.
function tolerationsKey({ tolerations = [] }: PodSpec): string {
  return JSON.stringify(
    tolerations.map(({ key = '', operator = '', value = '', effect = '' }) => [key, operator, value, effect]),
  );
}

function nodeAffinityKey({ affinity }: PodSpec): string {
  const fieldsOf = (requirements: Requirement[] = []): unknown[] =>
    requirements.map(({ key, operator, values = [] }) => [key, operator, values]);
  const terms = affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms;
  return JSON.stringify(
    terms?.map((it) => [fieldsOf(it.matchExpressions), fieldsOf(it.matchFields)]) ?? null,
  );
}

function mergeNodeClaim(spec: PodSpec, request: PodSpec): PodSpec {
  const { nodeSelector, tolerations, affinity } = request;
  // A request with a node claim always has a nodeSelector, if only an empty one.
  if (!nodeSelector) return spec;
  const merged = { ...spec };
  if (!isDeepStrictEqual({ ...nodeSelector }, { ...spec.nodeSelector })) merged.nodeSelector = nodeSelector;
  if (tolerationsKey(request) !== tolerationsKey(spec)) merged.tolerations = tolerations;
  if (affinity && nodeAffinityKey(request) !== nodeAffinityKey(spec))
    merged.affinity = { ...spec.affinity, ...affinity };
  return merged;
}

export function mergeRequest(template: WorkloadTemplate, request: PodSpec): WorkloadTemplate {
  const withResources = mergeResources(template.spec, request);
  const merged = { ...template, spec: mergeNodeClaim(withResources, request) };
  // Each container's own resources are unknown once the request has replaced them.
  return withResources === template.spec ? merged : { ...merged, fromRequestOnly: true };
}
