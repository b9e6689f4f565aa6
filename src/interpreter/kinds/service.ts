// Hooks for Services: retains what each member allocated, and lists the groups' addresses.
import _ from 'lodash';
import { z } from 'zod';
import { mergeConditions, type ConditionUpdate } from '../../kube/conditions.js';
import { conditionsSchema, newCondition } from '../conditions.js';
import { countSchema, parseFields } from '../fields.js';
import { findProblems, groupProblem, groupsReadyCondition, unscheduledProblem } from '../groups-ready.js';
import { parseMemberStatuses, type MemberStatus } from '../member-status.js';
import { setFields, setStatus, type JsonPatch } from '../patch.js';
import type { Hooks } from '../protocol.js';
import { compareStrings, joinWithinLimit } from '../text.js';

// Half of what the API server allows a Service's condition: about 500 groups' addresses.
const MAX_ADDRESSES_LENGTH = 16_384;

const portSchema = z.object({
  name: z.string().optional(),
  port: countSchema,
  protocol: z.string().default('TCP'),
  nodePort: countSchema.optional(),
});
const ingressSchema = z.looseObject({
  hostname: z.string().optional(),
  ip: z.string().optional(),
  ipMode: z.string().optional(),
  ports: z
    .array(z.looseObject({ port: countSchema, protocol: z.string(), error: z.string().optional() }))
    .optional(),
});
const loadBalancerSchema = z.looseObject({ ingress: z.array(ingressSchema).optional() }).optional();
const specSchema = z.object({
  type: z.string().optional(),
  clusterIP: z.string().optional(),
  clusterIPs: z.array(z.string()).optional(),
  ports: z.array(portSchema).default([]),
  externalTrafficPolicy: z.string().optional(),
  healthCheckNodePort: countSchema.optional(),
  allocateLoadBalancerNodePorts: z.boolean().optional(),
  loadBalancerClass: z.string().optional(),
});
const serviceSchema = z.object({
  spec: specSchema.prefault({}),
  status: z.object({ loadBalancer: loadBalancerSchema, conditions: conditionsSchema }).nullish(),
});
const withSpec = z.object({ spec: specSchema });
const reportSchema = z.object({
  loadBalancer: loadBalancerSchema,
  clusterIPs: z.array(z.string()).optional(),
  nodePorts: z.array(portSchema).optional(),
});

type Spec = z.infer<typeof specSchema>;
type Port = z.infer<typeof portSchema>;
type Ingress = z.infer<typeof ingressSchema>;
type Report = z.infer<typeof reportSchema>;

const portKey = ({ port, protocol }: Port): string => `${port}/${protocol}`;

function hasIngress({ loadBalancer }: Report): boolean {
  return loadBalancer?.ingress?.some(({ hostname, ip }) => Boolean(hostname) || Boolean(ip)) ?? false;
}

/** Keeps the node ports that the member allocated. A node port that the template sets is left as it is. */
function retainNodePorts({ type, ports, allocateLoadBalancerNodePorts }: Spec, observed: Port[]): JsonPatch {
  if (type !== 'NodePort' && (type !== 'LoadBalancer' || allocateLoadBalancerNodePorts === false)) return [];
  const byName = new Map(observed.map((it) => [it.name, it]));
  const byNumber = new Map(observed.map((it) => [portKey(it), it]));
  const taken = new Set(ports.map(({ nodePort = 0, protocol }) => `${nodePort}/${protocol}`));
  return ports.flatMap((port, index) => {
    const { nodePort } =
      (port.name ? byName.get(port.name) : undefined) ??
      byNumber.get(portKey(port)) ??
      byName.get(port.name) ??
      {};
    if (port.nodePort || !nodePort || taken.has(`${nodePort}/${port.protocol}`)) return [];
    taken.add(`${nodePort}/${port.protocol}`);
    return setFields(`/spec/ports/${index}`, port, { nodePort });
  });
}

/** The order of Karmada's own interpreter, in which a missing name comes last. */
function compareAddresses(a: Ingress, b: Ingress): number {
  const LAST = '\uffff';
  return (
    compareStrings(a.hostname ?? LAST, b.hostname ?? LAST) ||
    compareStrings(a.ip ?? '', b.ip ?? '') ||
    compareStrings(a.ipMode ?? LAST, b.ipMode ?? LAST)
  );
}

function mergePorts(duplicates: Ingress[]): Ingress | undefined {
  if (duplicates.every(({ ports }) => !ports)) return duplicates[0];
  const all = duplicates.flatMap(({ ports = [] }) => ports);
  const ports = _.uniqBy(all, ({ port, protocol, error }) => `${port} ${protocol} ${error ?? ''}`);
  return { ...duplicates[0], ports: _.sortBy(ports, 'port', 'protocol', ({ error = '' }) => error) };
}

/** One entry for each address, with the ports that any group reports for it. */
function mergeIngress(groups: MemberStatus<Report>[]): unknown[] {
  const runs: Ingress[][] = [];
  const all = _.flatMap(groups, ({ report }) => report?.loadBalancer?.ingress ?? []);
  for (const ingress of all.sort(compareAddresses)) {
    const run = runs.at(-1);
    if (run?.[0] && compareAddresses(run[0], ingress) === 0) run.push(ingress);
    else runs.push([ingress]);
  }
  return runs.map(mergePorts);
}

/** Lists each group's addresses. Groups whose node ports differ from the template's come first. */
function groupAddressesCondition({ ports }: Spec, groups: MemberStatus<Report>[]): ConditionUpdate {
  const requested = new Map(ports.map((it) => [portKey(it), it.nodePort]));
  const isMoved = (port: Port): boolean => requested.get(portKey(port)) !== port.nodePort;
  const describeMove = (port: Port): string =>
    `node port ${port.nodePort ?? 0} for ${portKey(port)} instead of ${requested.get(portKey(port)) ?? 'none'}`;
  const describe = ({ item, report = {} }: MemberStatus<Report>): string => {
    const parts = report.nodePorts?.filter(isMoved).map(describeMove) ?? [];
    for (const { hostname, ip } of report.loadBalancer?.ingress ?? [])
      parts.push(..._.compact([hostname, ip]));
    return `${item.clusterName}: ${parts.concat(report.clusterIPs ?? []).join(', ')}`;
  };
  const serving = groups
    .filter(({ report = {} }) => report.clusterIPs ?? report.nodePorts ?? hasIngress(report))
    .sort((a, b) => compareStrings(a.item.clusterName, b.item.clusterName));
  const [moved, others] = _.partition(serving, ({ report }) => report?.nodePorts?.some(isMoved));
  const prefix = `${serving.length} of ${groups.length} have an address`;
  const message = joinWithinLimit(prefix, moved.concat(others), describe, MAX_ADDRESSES_LENGTH);
  if (serving.length === 0) return newCondition('GroupAddresses', false, 'NoAddresses', message);
  return newCondition(
    'GroupAddresses',
    true,
    moved.length > 0 ? 'NodePortsDiffer' : 'AddressesAssigned',
    message,
  );
}

export const hooks: Hooks = {
  Retain({ object, observedObject }) {
    const { spec } = parseFields(withSpec, object);
    const observed = parseFields(withSpec, observedObject, 'observedObject').spec;
    // A field is retained only if the Service's type allows it, so that the type can change.
    const retained: Partial<Spec> = {};
    if (spec.type !== 'ExternalName' && observed.clusterIP) retained.clusterIP = observed.clusterIP;
    if (spec.type === 'LoadBalancer') {
      retained.loadBalancerClass = spec.loadBalancerClass ?? observed.loadBalancerClass;
      if (spec.externalTrafficPolicy !== 'Cluster' && observed.healthCheckNodePort)
        retained.healthCheckNodePort = observed.healthCheckNodePort;
    }
    return [...setFields('/spec', spec, retained), ...retainNodePorts(spec, observed.ports)];
  },

  InterpretStatus({ object }): Report {
    const { spec, status } = parseFields(serviceSchema, object);
    const clusterIPs = (spec.clusterIPs ?? [spec.clusterIP ?? '']).filter((it) => it && it !== 'None');
    const nodePorts = spec.ports.filter((it) => it.nodePort).map(({ name, ...port }) => port);
    return {
      loadBalancer: spec.type === 'LoadBalancer' ? (status?.loadBalancer ?? {}) : undefined,
      clusterIPs: clusterIPs.length > 0 ? clusterIPs : undefined,
      nodePorts: nodePorts.length > 0 ? nodePorts : undefined,
    };
  },

  InterpretHealth({ object }) {
    const { spec, status } = parseFields(serviceSchema, object);
    return status != null && (spec.type !== 'LoadBalancer' || hasIngress(status));
  },

  AggregateStatus(request, now) {
    const { spec, status } = parseFields(serviceSchema, request.object);
    const isLoadBalancer = spec.type === 'LoadBalancer';
    const groups = parseMemberStatuses(request, reportSchema);
    // Karmada's own interpreter collects a status from load balancers only.
    for (const group of groups) if (group.item.health === 'Healthy') group.report ??= {};
    const problems = findProblems(groups, (report, item) =>
      isLoadBalancer && !hasIngress(report)
        ? groupProblem(item, 'GroupNotReady', 'no load balancer address')
        : undefined,
    );
    const conditions = [
      groupsReadyCondition(groups.length, problems, unscheduledProblem(groups)),
      groupAddressesCondition(spec, groups),
    ];
    const ingress = isLoadBalancer ? mergeIngress(groups) : [];
    const { ingress: before, ...loadBalancer } = status?.loadBalancer ?? {};
    return setStatus(request.object, {
      loadBalancer: ingress.length > 0 ? { ...loadBalancer, ingress } : loadBalancer,
      conditions: mergeConditions(status?.conditions, conditions, now),
    });
  },
};
