import { z } from 'zod';
import { conditionsSchema, verdict, withConditions, type Verdict } from '../conditions.js';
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

function outerAddresses({ loadBalancer }: Report): string[] {
  return (loadBalancer?.ingress ?? [])
    .flatMap(({ hostname, ip }) => [hostname ?? '', ip ?? ''])
    .filter(Boolean);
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

/** Sorts a missing value after all others. */
const orLast = (text: string | undefined): string => text ?? '\uffff';

function sortedByKey<T>(entries: Map<string, T>): T[] {
  return [...entries].sort(([a], [b]) => compareText(a, b)).map(([, value]) => value);
}

/** One entry for each address, with the ports of all groups, in the order that Karmada's own interpreter uses. */
function mergeIngress(groups: Group<Report>[]): Ingress[] {
  const byAddress = new Map<string, Ingress[]>();
  for (const ingress of groups.flatMap(({ report }) => report?.loadBalancer?.ingress ?? [])) {
    const key = `${orLast(ingress.hostname)} ${ingress.ip ?? ''} ${orLast(ingress.ipMode)}`;
    const same = byAddress.get(key);
    if (same) same.push(ingress);
    else byAddress.set(key, [ingress]);
  }
  return sortedByKey(byAddress).map((same) => {
    const ports = same
      .flatMap((ingress) => ingress.ports ?? [])
      .map((it) => [`${String(it.port).padStart(5)} ${it.protocol} ${it.error ?? ''}`, it] as const);
    return { ...same[0], ...(ports.length > 0 && { ports: sortedByKey(new Map(ports)) }) };
  });
}

/** Where each group serves. Those on another node port than the template's come first. */
function groupAddresses({ ports }: Spec, groups: Group<Report>[]): Verdict {
  const asked = new Map(ports.map((it) => [keyOf(it), it.nodePort]));
  const entries = groups.flatMap(({ item, report = {} }) => {
    const moved = (report.nodePorts ?? []).flatMap((port) => {
      const wanted = asked.get(keyOf(port));
      if (wanted === port.nodePort) return [];
      return `node port ${port.nodePort ?? 0} for ${keyOf(port)}${wanted ? ` instead of ${wanted}` : ''}`;
    });
    const parts = [...moved, ...outerAddresses(report), ...(report.clusterIPs ?? [])];
    return parts.length > 0 ? { group: item.clusterName, isMoved: moved.length > 0, parts } : [];
  });
  entries.sort((a, b) => Number(b.isMoved) - Number(a.isMoved) || compareText(a.group, b.group));
  const message = listWithin(
    `${entries.length} of ${groups.length} have an address`,
    entries,
    ({ group, parts }) => `${group}: ${parts.join(', ')}`,
    MAX_ADDRESSES_LENGTH,
  );
  if (entries.length === 0) return verdict('GroupAddresses', false, 'NoAddresses', message);
  return verdict(
    'GroupAddresses',
    true,
    entries[0]?.isMoved ? 'NodePortsDiffer' : 'AddressesAssigned',
    message,
  );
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
    return status != null && (spec.type !== 'LoadBalancer' || outerAddresses(status).length > 0);
  },

  AggregateStatus(request, now) {
    const { spec, status } = read(serviceSchema, request.object, 'object');
    const isBalanced = spec.type === 'LoadBalancer';
    const groups = groupsOf(request, reportSchema);
    // Karmada's own interpreter collects a status from load balancers only.
    for (const group of groups) if (group.item.health === 'Healthy') group.report ??= {};
    const troubles = troublesOf(groups, (report, item) =>
      isBalanced && outerAddresses(report).length === 0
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
      conditions: withConditions(status?.conditions, verdicts, now),
    });
  },
};
