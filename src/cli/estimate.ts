import type { Template } from '../capacity/admission/admission.js';
import { templateOf } from '../capacity/admission/templates.js';
import { loadRules } from '../capacity/rules/load.js';
import type { Rule } from '../capacity/rules/rule.js';
import { estimateReplicas } from '../capacity/solver/estimate.js';
import type { Limit } from '../capacity/solver/fit.js';
import { WORKLOAD_KINDS, workloadKindOf } from '../kube/kinds.js';
import type { KubeconfigChoice } from '../kube/kubeconfig.js';
import { nameOfFile, readDocuments } from '../snapshot/documents.js';
import { checked } from '../snapshot/schemas.js';
import { loadSnapshot, type Snapshot } from '../snapshot/snapshot.js';
import { groupBy } from '../util/collections.js';
import { print, table, type OutputChoice } from './output.js';

export interface EstimateOptions extends KubeconfigChoice, OutputChoice {
  filename: string;
  namespace?: string;
  snapshot?: string;
  rule: string[];
}

export type Groups = Pick<Snapshot, 'groups' | 'clusterOf'>;

interface Row {
  workload: string;
  group: string;
  /** -1 if there is no telling. */
  replicas: number;
  limits: Limit[];
}

const UNKNOWN = {
  unknown_cluster: 'unknown: its host is in Pull mode or not joined',
  not_synced: 'unknown: its host could not be read',
  stale: 'unknown: its host could not be read',
};

async function readTemplates({ filename, namespace }: EstimateOptions): Promise<Template[]> {
  const templates: Template[] = [];
  await readDocuments(filename, (document) => {
    const workload = workloadKindOf(document) ? checked(document) : undefined;
    const template = workload && templateOf(workload, namespace);
    if (template) templates.push(template);
  });
  if (templates.length === 0)
    throw new Error(
      `${nameOfFile(filename)}: it has no workload (${WORKLOAD_KINDS.map((it) => it.resource.kind).join(', ')})`,
    );
  return templates;
}

function rowsFor(template: Template, known: Groups, rules: Rule[]): Row[] {
  const workload = `${template.kind ?? ''} ${template.namespace}/${template.name}`;
  return known.groups.toSorted().map((group) => {
    const place = known.clusterOf(group);
    if (typeof place === 'string')
      return { workload, group, replicas: -1, limits: [{ reason: UNKNOWN[place] }] };
    const { replicas, limits = [] } = estimateReplicas(place, template, { rules, explain: true });
    return { workload, group, replicas, limits };
  });
}

function describe({ reason, nodes }: Limit): string {
  return nodes === undefined ? reason : `${nodes} ${nodes === 1 ? 'node' : 'nodes'}: ${reason}`;
}

function forPeople(rows: Row[]): string {
  const byWorkload = groupBy(rows, ({ workload }) => workload);
  const tables = [...byWorkload].map(([workload, own]) => {
    const cells = own.map(({ group, replicas, limits }) => [
      group,
      replicas < 0 ? '?' : replicas,
      limits.map(describe).join('; '),
    ]);
    return (
      (byWorkload.size > 1 ? `${workload}\n` : '') + table([['GROUP', 'REPLICAS', 'LIMITED BY'], ...cells])
    );
  });
  return tables.join('\n\n') || 'There are no NodeGroups.';
}

export async function estimate(options: EstimateOptions): Promise<void> {
  if (options.filename === '-' && options.snapshot === '-')
    throw new Error('only one of -f and --snapshot can be standard input');
  const [templates, rules] = [await readTemplates(options), await loadRules(options.rule)];
  const known =
    options.snapshot === undefined
      ? await (await import('./estimate-live.js')).readLiveGroups(options)
      : await loadSnapshot(options.snapshot);
  print(
    templates.flatMap((template) => rowsFor(template, known, rules)),
    options,
    forPeople,
  );
}
