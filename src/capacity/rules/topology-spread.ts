import { meetsAll } from '../../kube/selectors.js';
import { WHOLE_HOST, type HostIndex } from '../index/host-index.js';
import type { NodeSet } from '../index/nodes.js';
import { requiredSpread, requirementsOfTerm, type SpreadConstraint } from '../index/terms.js';
import { ceilingAt, type DomainLimit } from '../solver/domains.js';
import { Fit } from '../solver/fit.js';
import { keepWanted } from './node-affinity.js';
import type { Replica, Rule } from './rule.js';
import { keepTolerated } from './taints.js';

function keepLabelled(fit: Fit, { spec }: Replica): void {
  for (const { topologyKey: key } of requiredSpread(spec)) {
    const { ids, values } = fit.set.label(key);
    fit.keepPassing(`no label ${key} to spread by`, ids, new Uint8Array(values.length).fill(1, 1));
  }
}

/** The matching pods in each domain of a set, or Infinity for a domain with no node that counts. */
function countIn(
  set: NodeSet,
  constraint: SpreadConstraint,
  replica: Replica,
  host: HostIndex,
): Float64Array {
  const counted = new Fit(set);
  keepLabelled(counted, replica);
  if (constraint.nodeAffinityPolicy !== 'Ignore') keepWanted(counted, { ...replica.spec, nodeName: '' });
  if (constraint.nodeTaintsPolicy === 'Honor') keepTolerated(counted, replica.spec);

  const { ids, values } = set.label(constraint.topologyKey);
  const counts = new Float64Array(values.length).fill(Infinity);
  for (let i = 0; i < ids.length; i++) if (counted.room[i] !== 0) counts[ids[i] ?? 0] = 0;
  const requirements = requirementsOfTerm(constraint, replica.labels);
  const cohorts = requirements?.length ? host.neighbours.meeting(replica.namespace, requirements) : [];
  for (const cohort of cohorts.filter((it) => !it.traits.isTerminating)) {
    cohort.forEachNode((count, node) => {
      const i = set.indexOf(node);
      if (counted.room[i]) counts[ids[i] ?? 0] = (counts[ids[i] ?? 0] ?? 0) + count;
    });
  }
  return counts;
}

function limitOf(constraint: SpreadConstraint, replica: Replica, set: NodeSet, host: HostIndex): DomainLimit {
  const { topologyKey: key, maxSkew, minDomains = 1 } = constraint;
  // What pins a pod to its group is node affinity too. Without it, all of the host's nodes count.
  const wider = constraint.nodeAffinityPolicy === 'Ignore' ? host.nodesOf(WHOLE_HOST) : set;
  const [ours, theirs] = [set.label(key), wider.label(key)];
  const existing = new Float64Array(ours.values.length).fill(Infinity);
  let [lowest, highest, domains] = [Infinity, Infinity, 0];
  countIn(wider, constraint, replica, host).forEach((count, widerId) => {
    const id = wider === set ? widerId : ours.idOf.get(theirs.values[widerId]);
    if (id === undefined) highest = Math.min(highest, count);
    else existing[id] = count;
    lowest = Math.min(lowest, count);
    if (count < Infinity) domains++;
  });
  if (domains < Math.max(1, minDomains)) lowest = highest = 0;
  const reason = `spread over ${key} with maxSkew ${maxSkew}`;
  return { reason, ids: ours.ids, existing, slack: maxSkew, lowest, highest };
}

export const topologySpread: Rule = {
  name: 'topology-spread',
  apply(replica, fit, host) {
    keepLabelled(fit, replica);
    for (const constraint of requiredSpread(replica.spec)) {
      const requirements = requirementsOfTerm(constraint, replica.labels);
      // The scheduler counts no pods for an empty selector.
      if (!requirements?.length) continue;
      const limit = limitOf(constraint, replica, fit.set, host);
      if (meetsAll(replica.labels, requirements)) {
        fit.limitDomains(limit);
      } else {
        // Replicas that the selector misses add nothing to the skew, but stay out of where it is too large.
        const lenient = { ...limit, slack: limit.slack + 1 };
        fit.limitNodes(limit.reason, (_, i) => (ceilingAt(lenient, i) > 0 ? Infinity : 0));
      }
    }
  },
};
