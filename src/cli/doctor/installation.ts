// The input and the output of doctor's checks.
import { NODE_GROUPS, type NodeGroup } from '../../api/node-group.js';
import { HOOK_CONFIGURATIONS, type HookConfiguration } from '../../controller/install/install.js';
import { ignoreNotFound, type Client } from '../../kube/client.js';
import { BINDINGS, CLUSTER_BINDINGS, type Binding } from '../../kube/karmada/bindings.js';
import { LEASES } from '../../kube/leader-election.js';
import { CLUSTERS, resource, SERVICES } from '../../kube/resources.js';
import type { Cluster, KubeObject, Service } from '../../kube/types.js';

interface Customization extends KubeObject {
  spec: { target: { apiVersion: string; kind: string }; customizations?: Record<string, unknown> };
}

/** Everything that `doctor` reads from Karmada. */
export interface Installation {
  /** Undefined if the CRD is missing. */
  groups: NodeGroup[] | undefined;
  clusters: Cluster[];
  services: Service[];
  /** When each Lease in Karmada's namespace was last renewed, by name. */
  leaseRenewals: Map<string, number>;
  hooks: HookConfiguration[];
  customizations: Customization[];
  bindings: Binding[];
  clusterBindings: Binding[];
}

export interface DoctorFinding {
  cause: string;
  cure: string;
  /** A note is printed, but does not make `doctor` fail. */
  isNote?: boolean;
}

const CUSTOMIZATIONS = resource<Customization>(
  'config.karmada.io/v1alpha1',
  'ResourceInterpreterCustomization',
  'resourceinterpretercustomizations',
);

export async function readInstallation(karmada: Client, namespace: string): Promise<Installation> {
  const clusters = await ignoreNotFound(karmada.list(CLUSTERS));
  if (!clusters) throw new Error("this API server has no Clusters: point --kubeconfig at Karmada's");
  const bindings = await karmada.list(BINDINGS);
  const leases = await karmada.list(LEASES, { namespace });
  return {
    clusters,
    bindings,
    leaseRenewals: new Map(
      leases.map(({ metadata, spec }) => [metadata.name, Date.parse(spec?.renewTime ?? '') || 0]),
    ),
    groups: await ignoreNotFound(karmada.list(NODE_GROUPS)),
    services: await karmada.list(SERVICES, { namespace }),
    hooks: await karmada.list(HOOK_CONFIGURATIONS),
    customizations: await karmada.list(CUSTOMIZATIONS),
    clusterBindings: await karmada.list(CLUSTER_BINDINGS),
  };
}
