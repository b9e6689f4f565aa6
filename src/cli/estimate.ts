// `edgegroups estimate`: how many more replicas of each workload in a file fit in each group.
import { templateOf, type WorkloadTemplate } from '../capacity/admission/templates.js';
import type { GroupSource } from '../capacity/cluster-source.js';
import type { LimitingFactor } from '../capacity/fit/fit.js';
import { loadRules } from '../capacity/rules/load.js';
import type { PlacementRule } from '../capacity/rules/rule.js';
import { estimateReplicas } from '../capacity/solver/estimate.js';
import { WORKLOAD_KINDS, workloadKindOf } from '../kube/kinds.js';
import type { KubeconfigChoice } from '../kube/kubeconfig.js';
import { nameOfFile, readDocuments } from '../snapshot/documents.js';
import { parseSavedObject } from '../snapshot/schemas.js';
import { loadSnapshot } from '../snapshot/snapshot.js';
import { asStoredWorkload } from '../snapshot/stored-workload.js';
import { groupBy } from '../util/collections.js';
import { print, table, type OutputOptions } from './output.js';

export interface EstimateOptions extends KubeconfigChoice, OutputOptions {
  filename: string;
  namespace?: string;
  snapshot?: string;
  rule: string[];
}

interface Row {
  workload: string;
  group: string;
  /** -1 if unknown. */
  replicas: number;
  limits: LimitingFactor[];
}

const UNKNOWN_REASONS = {
  unknown_cluster: 'unknown: its host is in Pull mode or not joined',
  not_synced: 'unknown: its host could not be read',
  stale: 'unknown: its host could not be read',
};

async function readTemplates({ filename, namespace }: EstimateOptions): Promise<WorkloadTemplate[]> {
  const templates: WorkloadTemplate[] = [];
  await readDocuments(filename, (document) => {
    const workload = workloadKindOf(document) && parseSavedObject(document);
    const template = workload && templateOf(asStoredWorkload(document, workload), namespace);
    if (template) templates.push(template);
  });
  if (templates.length === 0)
    throw new Error(
      `${nameOfFile(filename)}: it has no workload (${WORKLOAD_KINDS.map((it) => it.resource.kind).join(', ')})`,
    );
  return templates;
}

function rowsFor(template: WorkloadTemplate, source: GroupSource, rules: PlacementRule[]): Row[] {
  const workload = `${template.kind ?? ''} ${template.namespace}/${template.name}`;
  return source.groups.toSorted().map((group) => {
    const cluster = source.clusterOf(group);
    if (typeof cluster === 'string')
      return { workload, group, replicas: -1, limits: [{ reason: UNKNOWN_REASONS[cluster] }] };
    const { replicas, limits = [] } = estimateReplicas(cluster, template, { rules, explain: true });
    return { workload, group, replicas, limits };
  });
}

function formatLimit({ reason, nodes }: LimitingFactor): string {
  return nodes === undefined ? reason : `${nodes} ${nodes === 1 ? 'node' : 'nodes'}: ${reason}`;
}

function formatRows(rows: Row[]): string {
  const byWorkload = groupBy(rows, ({ workload }) => workload);
  const tables = [...byWorkload].map(([workload, own]) => {
    const cells = own.map(({ group, replicas, limits }) => [
      group,
      replicas < 0 ? '?' : replicas,
      limits.map(formatLimit).join('; '),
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
  const source =
    options.snapshot === undefined
      ? await (await import('./estimate-live.js')).readLiveGroups(options)
      : await loadSnapshot(options.snapshot);
  print(
    templates.flatMap((template) => rowsFor(template, source, rules)),
    options,
    formatRows,
  );
}
