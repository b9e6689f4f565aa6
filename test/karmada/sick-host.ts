// A host that hangs, beside an ordinary member that does not. The test and the benchmark share this.
import { drive, millisecondsFor } from '../../bench/measure.js';
import { DEPLOYMENTS, resource } from '../../src/kube/resources.js';
import { find, nodeGroupSet, SETS } from '../controller/support.js';
import { ControlPlane } from '../harness/control-plane.js';
import { eventually } from '../harness/eventually.js';
import type { Lab } from '../harness/lab.js';
import { configMap, deployment, policyFor } from '../harness/manifests.js';
import { addNode, playKubelets } from '../harness/nodes.js';

const CONFIG_MAPS = resource('v1', 'ConfigMap', 'configmaps');
const WEB = { namespace: 'default', name: 'web' };

export class SickHost {
  #sent = 0;

  private constructor(
    readonly lab: Lab,
    private readonly healthy: ControlPlane,
    private readonly groups: number,
  ) {}

  /** Every group runs the Deployment `web`. */
  static async prepare(lab: Lab, groups: number) {
    const healthy = await ControlPlane.start(lab.sandbox, 'healthy', { controllers: 'serviceaccount-token' });
    await lab.programs.join(healthy);
    playKubelets(lab.host);
    await drive(groups, 4, (i) => addNode(lab.host, `node-${i}`, { site: `site-${i}` }));
    await eventually('the CRDs', () => lab.karmada.apply(nodeGroupSet('site')));
    await eventually(
      'all groups',
      async () => (await lab.karmada.read(`${SETS}/site`)).status.readyGroups === groups,
      300,
    );
    const web = deployment('default', 'web');
    const placement = {
      clusterAffinity: { labelSelector: { matchLabels: { 'edgegroups.dev/set': 'site' } } },
    };
    const resourceSelectors = [{ apiVersion: 'v1', kind: 'ConfigMap' }];
    await lab.karmada.apply(
      web,
      policyFor(web, [], undefined, { placement }),
      policyFor(configMap('default', 'all'), ['healthy'], undefined, { resourceSelectors }),
    );
    const sick = new SickHost(lab, healthy, groups);
    await sick.untilAvailable(1, 300);
    return sick;
  }

  signal(name: 'SIGSTOP' | 'SIGCONT') {
    this.lab.host.apiServer.child.kill(name);
  }

  scale(replicas: number) {
    return this.lab.karmada.client.patch(DEPLOYMENTS, WEB, { spec: { replicas } });
  }

  untilAvailable(replicas: number, seconds: number) {
    const available = async () =>
      (await this.lab.karmada.client.get(DEPLOYMENTS, WEB)).status.availableReplicas;
    return eventually(
      `${replicas} replicas in each group`,
      async () => (await available()) === replicas * this.groups,
      seconds,
    );
  }

  /** Returns the milliseconds that a new ConfigMap takes to reach the healthy member. */
  deliver(seconds: number) {
    const map = configMap('default', `map-${this.#sent++}`);
    return millisecondsFor(async () => {
      await this.lab.karmada.client.create(CONFIG_MAPS, map);
      await eventually(
        'the ConfigMap',
        () => find(this.healthy, `/api/v1/namespaces/default/configmaps/${map.metadata.name}`),
        seconds,
      );
    });
  }
}
