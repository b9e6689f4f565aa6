import test from 'ava';
import { estimatorOf, recorded } from './support.js';

for (const { about, group, objects, requirements, placed } of recorded('placements')) {
  test(`${about}: the answer is what kube-scheduler bound`, async (t) => {
    const ask = await estimatorOf(objects);
    const workload = { kind: 'Deployment', namespace: 'app', name: group };
    const claim = requirements?.nodeClaim;
    const nodeClaim = claim && { ...claim, nodeAffinity: claim.hardNodeAffinity };
    t.is(ask({ cluster: group, replicaRequirements: { ...requirements, nodeClaim } }, workload), placed);
  });
}
