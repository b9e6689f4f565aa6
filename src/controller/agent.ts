// A Pull group's stock karmada-agent: a Deployment on the host, whose "member cluster" is the gateway.
import { AGENT_LABEL, KUBECONFIG_HASH_ANNOTATION } from '../api/labels.js';
import { shortHash } from '../api/names.js';
import { labelsOfGroup, type NodeGroup } from '../api/node-group.js';
import type { Client } from '../kube/client.js';
import { kubeconfigDocument } from '../kube/kubeconfig-document.js';
import { LEASES } from '../kube/leader-election.js';
import { DEPLOYMENTS, SECRETS } from '../kube/resources.js';
import type { KubeObject, Secret } from '../kube/types.js';
import { Obstacle, type Term } from './term.js';
import { put, removeManaged } from './writes.js';

const TOKEN_FILE = '/var/run/secrets/kubernetes.io/serviceaccount/token';
const PROBE_PORT = 10_357;
// The agent's objects are not watched, so this is how long a change by hand lasts.
const RECHECK_MS = 60_000;

const AGENT_DEFAULTS = {
  namespace: 'karmada-system',
  serviceAccount: 'edgegroups-agent',
  kubeconfigSecret: 'edgegroups-agent',
};

export function checkAgentSettings({ settings }: Term): void {
  if (!settings.agentImage) throw new Obstacle('NoAgentImage', 'syncMode Pull needs serve --agent-image');
}

function addressOf({ settings }: Term, group: NodeGroup): { namespace: string; name: string } {
  return {
    namespace: settings.agentNamespace ?? AGENT_DEFAULTS.namespace,
    name: `agent-of-${group.metadata.name}`,
  };
}

/** The gateway passes the pod's own token on to the host, and the kubelet keeps that token fresh. */
function kubeconfigFor(term: Term, group: NodeGroup): Secret {
  const { name } = group.metadata;
  const route = { server: term.gatewayUrlOf(name), ca: term.settings.ca.current() };
  const config = kubeconfigDocument(name, route, { tokenFile: TOKEN_FILE });
  return {
    metadata: { ...addressOf(term, group), labels: labelsOfGroup(group) },
    data: { kubeconfig: Buffer.from(JSON.stringify(config)).toString('base64') },
  };
}

function deploymentFor(term: Term, group: NodeGroup, kubeconfig: Secret): KubeObject & { spec: object } {
  const { agentImage, agentServiceAccount, agentKubeconfigSecret, namespace } = term.settings;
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
      // Karmada could not reach the host with them, so none of its tokens leaves the site.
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

export async function syncAgent(term: Term, group: NodeGroup, host: Client): Promise<void> {
  const [address, kubeconfig] = [addressOf(term, group), kubeconfigFor(term, group)];
  await put(host, SECRETS, kubeconfig, await host.find(SECRETS, address));
  await put(host, DEPLOYMENTS, deploymentFor(term, group, kubeconfig), await host.find(DEPLOYMENTS, address));
  term.queues.group.addAfter(group.metadata.name, RECHECK_MS);
}

export async function removeAgent(term: Term, group: NodeGroup, host: Client): Promise<void> {
  const address = addressOf(term, group);
  await removeManaged(host, DEPLOYMENTS, await host.find(DEPLOYMENTS, address));
  await removeManaged(host, SECRETS, await host.find(SECRETS, address));
  await term.karmada.remove(LEASES, {
    namespace: term.settings.namespace,
    name: `karmada-agent-${group.metadata.name}`,
  });
}
