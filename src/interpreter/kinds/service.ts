import _ from 'lodash';
import { z } from 'zod';
import { mergeConditions } from '../../kube/conditions.js';
import { conditionsSchema, verdict, type Verdict } from '../conditions.js';
import { groupsReady, NO_GROUPS, trouble, troublesOf } from '../groups-ready.js';
import { setFields, setStatus, type Patch } from '../patch.js';
import { count, groupsOf, read, type Group, type Hooks } from '../protocol.js';
import { compareText, listWithin } from '../text.js';

// Half of what the API server allows a Service's condition: about 500 groups' addresses.
const MAX_ADDRESSES_LENGTH = 16_384;

const portSchema = z.object({
  name: z.string().optional(),
  port: count,
  protocol: z.string().default('TCP'),
  nodePort: count.optional(),
});
const ingressSchema = z.looseObject({
  hostname: z.string().optional(),
  ip: z.string().optional(),
  ipMode: z.string().optional(),
  ports: z
    .array(z.looseObject({ port: count, protocol: z.string(), error: z.string().optional() }))
    .optional(),
});
const loadBalancerSchema = z.looseObject({ ingress: z.array(ingressSchema).optional() }).optional();
const specSchema = z.object({
  type: z.string().optional(),
  clusterIP: z.string().optional(),
  clusterIPs: z.array(z.string()).optional(),
  ports: z.array(portSchema).default([]),
  externalTrafficPolicy: z.string().optional(),
  healthCheckNodePort: count.optional(),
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

const keyOf = ({ port, protocol }: Port): string => `${port}/${protocol}`;

function isReachable({ loadBalancer }: Report): boolean {
  return loadBalancer?.ingress?.some(({ hostname, ip }) => Boolean(hostname) || Boolean(ip)) ?? false;
}

/** Fills in the node ports that the member chose. One that the template names is the user's to change. */
function retainNodePorts({ type, ports, allocateLoadBalancerNodePorts }: Spec, observed: Port[]): Patch {
  if (type !== 'NodePort' && (type !== 'LoadBalancer' || allocateLoadBalancerNodePorts === false)) return [];
  const byName = new Map(observed.map((it) => [it.name, it]));
  const byNumber = new Map(observed.map((it) => [keyOf(it), it]));
  const taken = new Set(ports.map(({ nodePort = 0, protocol }) => `${nodePort}/${protocol}`));
  return ports.flatMap((port, index) => {
    const { nodePort } =
      (port.name ? byName.get(port.name) : undefined) ??
      byNumber.get(keyOf(port)) ??
      byName.get(port.name) ??
      {};
    if (port.nodePort || !nodePort || taken.has(`${nodePort}/${port.protocol}`)) return [];
    taken.add(`${nodePort}/${port.protocol}`);
    return setFields(`/spec/ports/${index}`, port, { nodePort });
  });
}

/** The order of Karmada's own interpreter, in which a missing name comes last. */
function byAddress(a: Ingress, b: Ingress): number {
  const LAST = '\uffff';
  return (
    compareText(a.hostname ?? LAST, b.hostname ?? LAST) ||
    compareText(a.ip ?? '', b.ip ?? '') ||
    compareText(a.ipMode ?? LAST, b.ipMode ?? LAST)
  );
}

function withPortsOfAll(same: Ingress[]): Ingress | undefined {
  if (same.every(({ ports }) => !ports)) return same[0];
  const all = same.flatMap(({ ports = [] }) => ports);
  const ports = _.uniqBy(all, ({ port, protocol, error }) => `${port} ${protocol} ${error ?? ''}`);
  return { ...same[0], ports: _.sortBy(ports, 'port', 'protocol', ({ error = '' }) => error) };
}

/** One entry for each address, with the ports that any group reports for it. */
function mergeIngress(groups: Group<Report>[]): unknown[] {
  const runs: Ingress[][] = [];
  for (const ingress of _.flatMap(groups, ({ report }) => report?.loadBalancer?.ingress ?? []).sort(
    byAddress,
  )) {
    const run = runs.at(-1);
    if (run?.[0] && byAddress(run[0], ingress) === 0) run.push(ingress);
    else runs.push([ingress]);
  }
  return runs.map(withPortsOfAll);
}

/** Where each group serves. Those on another node port than the template's come first. */
function groupAddresses({ ports }: Spec, groups: Group<Report>[]): Verdict {
  const asked = new Map(ports.map((it) => [keyOf(it), it.nodePort]));
  const isMoved = (port: Port): boolean => asked.get(keyOf(port)) !== port.nodePort;
  const describeMove = (port: Port): string =>
    `node port ${port.nodePort ?? 0} for ${keyOf(port)} instead of ${asked.get(keyOf(port)) ?? 'none'}`;
  const describe = ({ item, report = {} }: Group<Report>): string => {
    const parts = report.nodePorts?.filter(isMoved).map(describeMove) ?? [];
    for (const { hostname, ip } of report.loadBalancer?.ingress ?? [])
      parts.push(..._.compact([hostname, ip]));
    return `${item.clusterName}: ${parts.concat(report.clusterIPs ?? []).join(', ')}`;
  };
  const serving = groups
    .filter(({ report = {} }) => report.clusterIPs ?? report.nodePorts ?? isReachable(report))
    .sort((a, b) => compareText(a.item.clusterName, b.item.clusterName));
  const [moved, others] = _.partition(serving, ({ report }) => report?.nodePorts?.some(isMoved));
  const opening = `${serving.length} of ${groups.length} have an address`;
  const message = listWithin(opening, moved.concat(others), describe, MAX_ADDRESSES_LENGTH);
  if (serving.length === 0) return verdict('GroupAddresses', false, 'NoAddresses', message);
  return verdict('GroupAddresses', true, moved.length > 0 ? 'NodePortsDiffer' : 'AddressesAssigned', message);
}

export const service: Hooks = {
  Retain({ object, observedObject }) {
    const { spec } = read(withSpec, object, 'object');
    const observed = read(withSpec, observedObject, 'observedObject').spec;
    // Each is kept only while the Service's type has a use for it, so that the type can change.
    const kept: Partial<Spec> = {};
    if (spec.type !== 'ExternalName' && observed.clusterIP) kept.clusterIP = observed.clusterIP;
    if (spec.type === 'LoadBalancer') {
      kept.loadBalancerClass = spec.loadBalancerClass ?? observed.loadBalancerClass;
      if (spec.externalTrafficPolicy !== 'Cluster' && observed.healthCheckNodePort)
        kept.healthCheckNodePort = observed.healthCheckNodePort;
    }
    return [...setFields('/spec', spec, kept), ...retainNodePorts(spec, observed.ports)];
  },

  InterpretStatus({ object }): Report {
    const { spec, status } = read(serviceSchema, object, 'object');
    const clusterIPs = (spec.clusterIPs ?? [spec.clusterIP ?? '']).filter((it) => it && it !== 'None');
    const nodePorts = spec.ports.filter((it) => it.nodePort).map(({ name, ...port }) => port);
    return {
      loadBalancer: spec.type === 'LoadBalancer' ? (status?.loadBalancer ?? {}) : undefined,
      clusterIPs: clusterIPs.length > 0 ? clusterIPs : undefined,
      nodePorts: nodePorts.length > 0 ? nodePorts : undefined,
    };
  },

  InterpretHealth({ object }) {
    const { spec, status } = read(serviceSchema, object, 'object');
    return status != null && (spec.type !== 'LoadBalancer' || isReachable(status));
  },

  AggregateStatus(request, now) {
    const { spec, status } = read(serviceSchema, request.object, 'object');
    const isBalanced = spec.type === 'LoadBalancer';
    const groups = groupsOf(request, reportSchema);
    // Karmada's own interpreter collects a status from load balancers only.
    for (const group of groups) if (group.item.health === 'Healthy') group.report ??= {};
    const troubles = troublesOf(groups, (report, item) =>
      isBalanced && !isReachable(report)
        ? trouble(item, 'GroupNotReady', 'no load balancer address')
        : undefined,
    );
    const verdicts = [
      groupsReady(groups.length, troubles, groups.length === 0 ? NO_GROUPS : undefined),
      groupAddresses(spec, groups),
    ];
    const ingress = isBalanced ? mergeIngress(groups) : [];
    const { ingress: before, ...loadBalancer } = status?.loadBalancer ?? {};
    return setStatus(request.object, {
      loadBalancer: ingress.length > 0 ? { ...loadBalancer, ingress } : loadBalancer,
      conditions: mergeConditions(status?.conditions, verdicts, now),
    });
  },
};
