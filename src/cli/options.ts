// Flags that several commands share.
import { InvalidArgumentError, Option, type Command } from 'commander';
import { parseLabelSelector } from '../kube/selector-text.js';
import { messageOf } from '../util/errors.js';

export function withKubeconfig(command: Command): Command {
  return command
    .option(
      '--kubeconfig <file>',
      "kubeconfig of Karmada's API server (default: $KUBECONFIG, ~/.kube/config)",
    )
    .option('--context <name>', 'kubeconfig context to use');
}

export function withOutput(command: Command): Command {
  return command.addOption(
    new Option('-o, --output <format>', 'print data, not a table').choices(['json', 'yaml']),
  );
}

export function withRules(command: Command): Command {
  const collect = (file: string, files: string[]): string[] => [...files, file];
  return command.option('--rule <file>', 'load a placement rule of your own (repeatable)', collect, []);
}

export function withNamespace(command: Command): Command {
  return command.option(
    '--namespace <name>',
    "Karmada's namespace for estimator Services and Leases",
    'karmada-system',
  );
}

export function withEstimatorNaming(command: Command): Command {
  return withNamespace(command).option(
    '--estimator-service-prefix <prefix>',
    "as karmada-scheduler's --scheduler-estimator-service-prefix",
    'karmada-scheduler-estimator',
  );
}

function labelSelector(text: string): string {
  try {
    parseLabelSelector(text);
    return text;
  } catch (error) {
    throw new InvalidArgumentError(messageOf(error));
  }
}

export function withShard(command: Command): Command {
  return command
    .option('--hosts <selector>', 'only the hosts whose Cluster has these labels', labelSelector)
    .option('--local-host <cluster>', 'only this host, from inside it and with its own credentials');
}
