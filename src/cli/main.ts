#!/usr/bin/env node
// Each command imports its code when it runs, so that none pays for the others' libraries.
import { readFileSync } from 'node:fs';
import { Command } from 'commander';
import type { ServeOptions } from '../server/options.js';
import { setV8Flags } from '../server/v8-flags.js';
import { messageOf } from '../util/errors.js';
import { packagePath } from '../util/package.js';
import type { CredentialsOptions } from './credentials.js';
import type { DescribeOptions } from './describe.js';
import type { DoctorOptions } from './doctor/doctor.js';
import type { EstimateOptions } from './estimate.js';
import {
  withEstimatorNaming,
  withKubeconfig,
  withNamespace,
  withOutput,
  withRules,
  withShard,
} from './options.js';
import { withServeOptions } from './serve-options.js';
import type { UninstallOptions } from './uninstall.js';

const { version, description } = JSON.parse(readFileSync(packagePath('package.json'), 'utf8')) as {
  version: string;
  description: string;
};
const program = new Command('edgegroups').description(description).version(version);

function command(
  name: string,
  summary: string,
  examples: string[],
  ...options: ((it: Command) => Command)[]
): Command {
  const lines = examples.map((example) => `  ${example}`).join('\n');
  const bare = program.command(name).description(summary).addHelpText('after', `\nExamples:\n${lines}`);
  return options.reduce((it, add) => add(it), bare);
}

command(
  'serve',
  'run the interpreter, estimator, gateway and controller',
  [
    'edgegroups serve --kubeconfig karmada.conf --cert-dir pki --advertise-host edgegroups.karmada-system.svc',
    'edgegroups serve --snapshot fleet.yaml --cert-dir pki --bind-address 127.0.0.1',
  ],
  withServeOptions,
).action(async (options: ServeOptions) => {
  setV8Flags();
  await (await import('../server/serve.js')).serve(options);
});

command('demo', 'serve a bundled snapshot on loopback, call it as Karmada would, and print the answers', [
  'edgegroups demo',
]).action(async () => (await import('./demo.js')).demo());

command(
  'estimate',
  'show how many replicas of a workload fit in each group, and what limits them',
  [
    'edgegroups estimate -f app.yaml',
    'kubectl get deployment web -o yaml | edgegroups estimate -f - --snapshot fleet.yaml -o json',
  ],
  withKubeconfig,
  withOutput,
  withRules,
)
  .requiredOption('-f, --filename <file>', 'file with the workload, or - for standard input')
  .option('-n, --namespace <name>', 'namespace of a workload that names none')
  .option('--snapshot <file>', 'answer from saved objects')
  .action(async (options: EstimateOptions) => (await import('./estimate.js')).estimate(options));

command(
  'describe',
  "show a group's nodes, workloads, troubles and overrides",
  ['edgegroups describe store-17', 'edgegroups describe store-17 -o json'],
  withKubeconfig,
  withOutput,
)
  .argument('<group>')
  .action(async (group: string, options: DescribeOptions) =>
    (await import('./describe.js')).describe(group, options),
  );

command(
  'doctor',
  "check an installation from Karmada's side; exits with 1 on a fault",
  [
    'kubectl exec -n karmada-system deploy/edgegroups -- edgegroups doctor',
    'edgegroups doctor --context karmada -o json',
  ],
  withKubeconfig,
  withOutput,
  withEstimatorNaming,
).action(async (options: DoctorOptions) => (await import('./doctor/doctor.js')).doctor(options));

command(
  'credentials',
  "trade an administrator's kubeconfig for one with only the rights that serve needs",
  ['edgegroups credentials --kubeconfig karmada-admin.conf --out edgegroups.conf'],
  withKubeconfig,
  withNamespace,
)
  .requiredOption('--out <file>', 'where to write the new kubeconfig')
  .action(async (options: CredentialsOptions) => (await import('./credentials.js')).credentials(options));

command(
  'uninstall',
  'unregister the hooks and stop the controller; every workload keeps running',
  ['edgegroups uninstall --kubeconfig karmada-admin.conf'],
  withKubeconfig,
  withNamespace,
  withShard,
).action(async (options: UninstallOptions) => (await import('./uninstall.js')).runUninstall(options));

try {
  await program.parseAsync();
} catch (error) {
  console.error(`error: ${messageOf(error)}`);
  process.exit(1);
}
