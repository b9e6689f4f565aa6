import { Option, type Command } from 'commander';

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
