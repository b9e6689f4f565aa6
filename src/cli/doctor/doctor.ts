import partition from 'lodash/partition.js';
import { Client } from '../../kube/client.js';
import { kubeconfigEndpoint, type KubeconfigChoice } from '../../kube/kubeconfig.js';
import { print, type OutputOptions } from '../output.js';
import * as configuration from './configuration.js';
import { readInstallation, type DoctorFinding } from './installation.js';
import { checkLeftovers } from './leftovers.js';
import {
  checkEstimators,
  checkGateway,
  checkHooks,
  checkPullMembers,
  type EstimatorServiceOptions,
} from './reachability.js';

export type DoctorOptions = KubeconfigChoice & OutputOptions & EstimatorServiceOptions;

interface CheckResult {
  check: string;
  faults: DoctorFinding[];
  notes: DoctorFinding[];
}

const MAX_SHOWN = 10;

function formatResults(results: CheckResult[]): string {
  const formatFindings = (label: string, check: string, all: DoctorFinding[]): string[] => [
    ...all.slice(0, MAX_SHOWN).map(({ cause, cure }) => `${label}  ${check}: ${cause}\n       cure: ${cure}`),
    ...(all.length > MAX_SHOWN ? [`       and ${all.length - MAX_SHOWN} more: see -o json`] : []),
  ];
  const lines = results.flatMap(({ check, faults, notes }) => [
    ...(faults.length === 0 ? [`ok     ${check}`] : formatFindings('FAULT', check, faults)),
    ...formatFindings('note ', check, notes),
  ]);
  return lines.join('\n');
}

export async function doctor(options: DoctorOptions): Promise<void> {
  const karmada = new Client(await kubeconfigEndpoint(options));
  const installation = await readInstallation(karmada, options.namespace);
  const checks = {
    controller: configuration.checkController(installation, Date.now()),
    hooks: checkHooks(installation),
    'hook precedence': configuration.checkHookPrecedence(installation),
    'Pull members': checkPullMembers(installation),
    gateway: checkGateway(installation, karmada),
    estimators: checkEstimators(installation, options),
    scheduler: configuration.checkScheduler(installation),
    groups: configuration.checkGroupConditions(installation),
    'resource models': configuration.checkResourceModels(installation),
    'host taints': configuration.checkHostTaints(installation),
    'shared CRDs': configuration.checkSharedCrds(installation),
    leftovers: checkLeftovers(installation, karmada),
  };
  const results = await Promise.all(
    Object.entries(checks).map(async ([check, findings]): Promise<CheckResult> => {
      const [notes, faults] = partition(await findings, ({ isNote }) => isNote);
      return { check, faults, notes: notes.map(({ cause, cure }) => ({ cause, cure })) };
    }),
  );
  print(results, options, formatResults);
  if (results.some(({ faults }) => faults.length > 0)) process.exitCode = 1;
}
