// Here Karmada's kinds have open schemas. test:karmada puts the same files to Karmada's real ones.
import { openCrd } from '../harness/bare-karmada.js';
import { Lab } from '../harness/lab.js';
import { namespace } from '../harness/manifests.js';
import { testWith } from '../harness/real-test.js';
import { exampleFiles } from './examples.js';

const test = testWith();
const POLICY = 'policy.karmada.io/v1alpha1';
let lab: Lab;

test.before(async () => {
  lab = await Lab.bare();
  const policies = {
    Propagation: 'Namespaced',
    Override: 'Namespaced',
    ClusterPropagation: 'Cluster',
    ClusterTaint: 'Cluster',
  };
  await lab.karmada.apply(
    namespace('shop'),
    ...Object.entries(policies).map(([name, scope]) =>
      openCrd(POLICY, `${name}Policy`, `${name.toLowerCase()}policies`, scope),
    ),
    ...['ServiceExport', 'ServiceImport'].map((kind) => openCrd('multicluster.x-k8s.io/v1alpha1', kind)),
  );
  await lab.karmada.kubectl('wait', '--for=condition=Established', 'crd', '--all');
});
test.after.always(() => lab?.stop());

for (const file of exampleFiles()) {
  test.serial(`a real API server takes ${file}`, async (t) => {
    t.regex(
      await lab.karmada.kubectl('apply', '--dry-run=server', '--validate=strict', '-f', file),
      /server dry run/,
    );
  });
}
