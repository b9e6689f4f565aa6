import { meetsAll } from '../../kube/selectors.js';
import type { Replica } from '../admission/replica.js';
import { ceilingAt, type DomainLimit } from '../fit/domain-limit.js';
import { Fit } from '../fit/fit.js';
import { addAt, intAt } from '../index/arrays.js';
import { WHOLE_HOST, type HostIndex } from '../index/host-index.js';
import type { NodeSet } from '../index/nodes.js';
import { requiredSpread, requirementsOfTerm, type SpreadConstraint } from '../index/terms.js';
import { filterByNodeAffinity } from './node-affinity.js';
import type { PlacementRule } from './rule.js';
import { filterByTaints } from './taints.js';

function filterByTopologyKeys(fit: Fit, { spec }: Replica): void {
  for (const { topologyKey: key } of requiredSpread(spec)) {
    const { ids, values } = fit.set.label(key);
    fit.filterByColumn(`no label ${key} to spread by`, ids, new Uint8Array(values.length).fill(1, 1));
  }
}

/** The matching pods in each domain of a set, or Infinity for a domain with no eligible node. */
function countIn(
  set: NodeSet,
  constraint: SpreadConstraint,
  replica: Replica,
  host: HostIndex,
): Float64Array {
  const eligible = new Fit(set);
  filterByTopologyKeys(eligible, replica);
  if (constraint.nodeAffinityPolicy !== 'Ignore')
    filterByNodeAffinity(eligible, { ...replica.spec, nodeName: '' });
  if (constraint.nodeTaintsPolicy === 'Honor') filterByTaints(eligible, replica.spec);

  const { ids, values } = set.label(constraint.topologyKey);
  const counts = new Float64Array(values.length).fill(Infinity);
  for (let i = 0; i < ids.length; i++) if (eligible.room[i] !== 0) counts[intAt(ids, i)] = 0;
  const requirements = requirementsOfTerm(constraint, replica.labels);
  const buckets = requirements?.length ? host.affinityIndex.matching(replica.namespace, requirements) : [];
  for (const bucket of buckets.filter((it) => !it.meta.isTerminating)) {
    bucket.forEachNode((count, node) => {
      const i = set.indexOf(node);
      if (i >= 0 && eligible.room[i] !== 0) addAt(counts, intAt(ids, i), count);
    });
  }
  return counts;
}

function limitOf(constraint: SpreadConstraint, replica: Replica, set: NodeSet, host: HostIndex): DomainLimit {
  const { topologyKey: key, maxSkew, minDomains = 1 } = constraint;
  // A pod is pinned to its group by node affinity. If that is ignored, all of the host's nodes count.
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

export const topologySpread: PlacementRule = {
  name: 'topology-spread',
  apply(replica, fit, host) {
    filterByTopologyKeys(fit, replica);
    for (const constraint of requiredSpread(replica.spec)) {
      const requirements = requirementsOfTerm(constraint, replica.labels);
      // The scheduler counts no pods for an empty selector.
      if (!requirements?.length) continue;
      const limit = limitOf(constraint, replica, fit.set, host);
      if (meetsAll(replica.labels, requirements)) {
        fit.limitDomains(limit);
      } else {
        // Replicas that do not match the selector add no skew, but cannot enter a domain whose skew is too large.
        const lenient = { ...limit, slack: limit.slack + 1 };
        fit.limitNodes(limit.reason, (_, i) => (ceilingAt(lenient, i) > 0 ? Infinity : 0));
      }
    }
  },
};
