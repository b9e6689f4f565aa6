#!/usr/bin/env node
// Each command imports its code when it runs, so that none pays for the others' libraries.
import { readFileSync } from 'node:fs';
import { Command } from 'commander';
import { messageOf } from '../kube/errors.js';
import { packagePath } from '../kube/package.js';
import type { DescribeOptions } from './describe.js';
import type { EstimateOptions } from './estimate.js';
import { withKubeconfig, withOutput, withRules } from './options.js';
import { withServeOptions, type ServeOptions } from './serve-options.js';

const { version, description } = JSON.parse(readFileSync(packagePath('package.json'), 'utf8')) as {
  version: string;
  description: string;
};
const program = new Command('edgegroups').description(description).version(version);

function command(name: string, summary: string, examples: string[]): Command {
  const lines = examples.map((example) => `  ${example}`).join('\n');
  return program.command(name).description(summary).addHelpText('after', `\nExamples:\n${lines}`);
}

withServeOptions(
  command('serve', 'run the interpreter, estimator, gateway and controller', [
    'edgegroups serve --kubeconfig karmada.conf --cert-dir pki --advertise-host edgegroups.karmada-system.svc',
    'edgegroups serve --snapshot fleet.yaml --cert-dir pki --bind-address 127.0.0.1',
  ]),
).action(async (options: ServeOptions) => (await import('./serve.js')).serveUntilSignal(options));

withOutput(
  withRules(
    withKubeconfig(
      command('estimate', 'show how many replicas of a workload fit in each group, and what limits them', [
        'edgegroups estimate -f app.yaml',
        'kubectl get deployment web -o yaml | edgegroups estimate -f - --snapshot fleet.yaml -o json',
      ]),
    ),
  ),
)
  .requiredOption('-f, --filename <file>', 'file with the workload, or - for standard input')
  .option('-n, --namespace <name>', 'namespace of a workload that names none')
  .option('--snapshot <file>', 'answer from saved objects')
  .action(async (options: EstimateOptions) => (await import('./estimate.js')).estimate(options));

withOutput(
  withKubeconfig(
    command('describe', "show a group's nodes, workloads, troubles and overrides", [
      'edgegroups describe store-17',
      'edgegroups describe store-17 -o json',
    ]),
  ),
)
  .argument('<group>')
  .action(async (group: string, options: DescribeOptions) =>
    (await import('./describe.js')).describe(group, options),
  );

try {
  await program.parseAsync();
} catch (error) {
  console.error(`error: ${messageOf(error)}`);
  process.exit(1);
}
