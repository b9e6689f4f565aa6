// Runs a stock karmada-agent for a Pull group. It is a Deployment on the host, and its member cluster is the gateway.
import { AGENT_LABEL, KUBECONFIG_HASH_ANNOTATION } from '../../api/labels.js';
import { shortHash } from '../../api/names.js';
import { labelsOfGroup, type NodeGroup } from '../../api/node-group.js';
import type { Client } from '../../kube/client.js';
import { kubeconfigDocument } from '../../kube/kubeconfig-document.js';
import { LEASES } from '../../kube/leader-election.js';
import { DEPLOYMENTS, SECRETS } from '../../kube/resources.js';
import type { KubeObject, Secret } from '../../kube/types.js';
import type { ReconcileContext } from '../context.js';
import { NotReadyError } from '../ready-condition.js';
import { createOrUpdate, removeManaged } from '../writes.js';
import { gatewayUrlOf } from './context.js';

const TOKEN_FILE = '/var/run/secrets/kubernetes.io/serviceaccount/token';
const PROBE_PORT = 10_357;
/** The agent's objects are not watched, so a manual change to them lasts this long at most. */
export const AGENT_RESYNC_MS = 60_000;

const AGENT_DEFAULTS = {
  namespace: 'karmada-system',
  serviceAccount: 'edgegroups-agent',
  kubeconfigSecret: 'edgegroups-agent',
};

export function checkAgentSettings({ settings }: ReconcileContext): void {
  if (!settings.agentImage)
    throw new NotReadyError('NoAgentImage', 'syncMode Pull needs serve --agent-image');
}

function addressOf({ settings }: ReconcileContext, group: NodeGroup): { namespace: string; name: string } {
  return {
    namespace: settings.agentNamespace ?? AGENT_DEFAULTS.namespace,
    name: `agent-of-${group.metadata.name}`,
  };
}

/** The gateway passes the pod's own token on to the host, and the kubelet keeps that token fresh. */
function kubeconfigFor(ctx: ReconcileContext, group: NodeGroup): Secret {
  const { name } = group.metadata;
  const route = { server: gatewayUrlOf(ctx, name), ca: ctx.settings.ca.current() };
  const config = kubeconfigDocument(name, route, { tokenFile: TOKEN_FILE });
  return {
    metadata: { ...addressOf(ctx, group), labels: labelsOfGroup(group) },
    data: { kubeconfig: Buffer.from(JSON.stringify(config)).toString('base64') },
  };
}

function deploymentFor(
  ctx: ReconcileContext,
  group: NodeGroup,
  kubeconfig: Secret,
): KubeObject & { spec: object } {
  const { agentImage, agentServiceAccount, agentKubeconfigSecret, namespace } = ctx.settings;
  const labels = { [AGENT_LABEL]: group.metadata.name };
  const secrets = Object.entries({
    karmada: agentKubeconfigSecret ?? AGENT_DEFAULTS.kubeconfigSecret,
    group: kubeconfig.metadata.name,
  });
  const container = {
    name: 'karmada-agent',
    image: agentImage,
    command: ['/bin/karmada-agent'],
    args: [
      `--cluster-name=${group.metadata.name}`,
      '--karmada-kubeconfig=/etc/karmada/kubeconfig',
      '--kubeconfig=/etc/group/kubeconfig',
      // Karmada cannot reach the host, so there is no reason to send it the host's tokens.
      '--report-secrets=None',
      `--leader-elect-resource-namespace=${namespace}`,
      `--health-probe-bind-address=:${PROBE_PORT}`,
    ],
    livenessProbe: {
      httpGet: { path: '/healthz', port: PROBE_PORT },
      initialDelaySeconds: 30,
      timeoutSeconds: 5,
    },
    resources: { requests: { cpu: '10m', memory: '64Mi' } },
    securityContext: {
      allowPrivilegeEscalation: false,
      readOnlyRootFilesystem: true,
      capabilities: { drop: ['ALL'] },
    },
    volumeMounts: secrets.map(([name]) => ({ name, mountPath: `/etc/${name}`, readOnly: true })),
  };
  return {
    metadata: kubeconfig.metadata,
    spec: {
      replicas: 1,
      selector: { matchLabels: labels },
      template: {
        // The agent reads its kubeconfig once, so a new CA needs a new pod.
        metadata: {
          labels,
          annotations: { [KUBECONFIG_HASH_ANNOTATION]: shortHash(JSON.stringify(kubeconfig.data)) },
        },
        spec: {
          serviceAccountName: agentServiceAccount ?? AGENT_DEFAULTS.serviceAccount,
          securityContext: {
            runAsNonRoot: true,
            runAsUser: 65_532,
            seccompProfile: { type: 'RuntimeDefault' },
          },
          containers: [container],
          volumes: secrets.map(([name, secretName]) => ({ name, secret: { secretName } })),
        },
      },
    },
  };
}

export async function syncAgent(ctx: ReconcileContext, group: NodeGroup, host: Client): Promise<void> {
  const [address, kubeconfig] = [addressOf(ctx, group), kubeconfigFor(ctx, group)];
  await createOrUpdate(host, SECRETS, kubeconfig, await host.find(SECRETS, address));
  await createOrUpdate(
    host,
    DEPLOYMENTS,
    deploymentFor(ctx, group, kubeconfig),
    await host.find(DEPLOYMENTS, address),
  );
}

export async function removeAgent(ctx: ReconcileContext, group: NodeGroup, host: Client): Promise<void> {
  const address = addressOf(ctx, group);
  await removeManaged(host, DEPLOYMENTS, await host.find(DEPLOYMENTS, address));
  await removeManaged(host, SECRETS, await host.find(SECRETS, address));
  await ctx.karmada.remove(LEASES, {
    namespace: ctx.settings.namespace,
    name: `karmada-agent-${group.metadata.name}`,
  });
}
