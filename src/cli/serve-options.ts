import { InvalidArgumentError, Option, type Command } from 'commander';
import { withEstimatorNaming, withKubeconfig, withRules, withShard } from './options.js';

function port(text: string): number {
  if (!/^\d{1,5}$/.test(text) || Number(text) > 65_535) throw new InvalidArgumentError('Not a port number.');
  return Number(text);
}

// It becomes the externalName of Services, which cannot be an IPv6 address.
function hostName(text: string): string {
  if (!/^[a-z0-9.-]+$/i.test(text)) throw new InvalidArgumentError('Give a DNS name or an IPv4 address.');
  return text.toLowerCase();
}

export function withServeOptions(command: Command): Command {
  return withShard(withEstimatorNaming(withRules(withKubeconfig(command))))
    .addOption(
      new Option('--snapshot <file>', 'serve the interpreter and estimator from saved objects').conflicts(
        'kubeconfig',
      ),
    )
    .option('--bind-address <address>', 'address to listen on', '0.0.0.0')
    .option(
      '--advertise-host <name>',
      'name by which Karmada reaches this service (default: --bind-address)',
      hostName,
    )
    .requiredOption('--cert-dir <dir>', 'folder with tls.crt, tls.key and ca.crt')
    .option('--webhook-port <port>', 'HTTPS port of the interpreter', port, 8443)
    .option('--estimator-port <port>', 'gRPC port of the estimator', port, 10352)
    .option('--gateway-port <port>', 'HTTPS port of the gateway', port, 6443)
    .option('--metrics-port <port>', 'HTTP port of /metrics, /healthz and /readyz', port, 8080)
    .option('--estimate-all-clusters', 'replace the stock estimator of every Push cluster')
    .option('--local-kubeconfig <file>', "credentials for --local-host (default: the pod's service account)")
    .option('--agent-image <image>', 'karmada-agent image for Pull groups')
    .option('--agent-namespace <name>', 'where on the host the agents run (default: karmada-system)')
    .option('--agent-service-account <name>', "the agents' account there (default: edgegroups-agent)")
    .option(
      '--agent-kubeconfig-secret <name>',
      'Secret there with their Karmada kubeconfig (default: edgegroups-agent)',
    )
    .addOption(new Option('--log-level <level>').choices(['debug', 'info', 'warn', 'error']).default('info'));
}
