import partition from 'lodash/partition.js';
import { Client } from '../../kube/client.js';
import { kubeconfigEndpoint, type KubeconfigChoice } from '../../kube/kubeconfig.js';
import { print, type OutputChoice } from '../output.js';
import * as configuration from './configuration.js';
import { readInstallation, type Fault } from './installation.js';
import { leftoverFaults } from './leftovers.js';
import {
  estimatorFaults,
  gatewayFaults,
  hookFaults,
  pullMemberFaults,
  type EstimatorNaming,
} from './reachability.js';

export type DoctorOptions = KubeconfigChoice & OutputChoice & EstimatorNaming;

interface Result {
  check: string;
  faults: Fault[];
  notes: Fault[];
}

const MOST_SHOWN = 10;

function forPeople(results: Result[]): string {
  const shown = (label: string, check: string, all: Fault[]): string[] => [
    ...all
      .slice(0, MOST_SHOWN)
      .map(({ cause, cure }) => `${label}  ${check}: ${cause}\n       cure: ${cure}`),
    ...(all.length > MOST_SHOWN ? [`       and ${all.length - MOST_SHOWN} more: see -o json`] : []),
  ];
  const lines = results.flatMap(({ check, faults, notes }) => [
    ...(faults.length === 0 ? [`ok     ${check}`] : shown('FAULT', check, faults)),
    ...shown('note ', check, notes),
  ]);
  return lines.join('\n');
}

export async function doctor(options: DoctorOptions): Promise<void> {
  const karmada = new Client(await kubeconfigEndpoint(options));
  const found = await readInstallation(karmada, options.namespace);
  const checks = {
    controller: configuration.controllerFaults(found, Date.now()),
    hooks: hookFaults(found),
    'hook precedence': configuration.precedenceFaults(found),
    'Pull members': pullMemberFaults(found),
    gateway: gatewayFaults(found, karmada),
    estimators: estimatorFaults(found, options),
    scheduler: configuration.schedulerFaults(found),
    groups: configuration.groupFaults(found),
    'resource models': configuration.resourceModelFaults(found),
    'host taints': configuration.hostTaintFaults(found),
    'shared CRDs': configuration.sharedCrdFaults(found),
    leftovers: leftoverFaults(found, karmada),
  };
  const results = await Promise.all(
    Object.entries(checks).map(async ([check, findings]): Promise<Result> => {
      const [notes, faults] = partition(await findings, ({ isNote }) => isNote);
      return { check, faults, notes: notes.map(({ cause, cure }) => ({ cause, cure })) };
    }),
  );
  print(results, options, forPeople);
  if (results.some(({ faults }) => faults.length > 0)) process.exitCode = 1;
}
