// Formats a group's report as text that fits on one screen.
import { conditionOf } from '../../kube/conditions.js';
import { DEFAULT_KINDS } from '../../overrides/resolve.js';
import { joinTruncated } from '../../util/text.js';
import type { Leftover } from '../leftovers/classify.js';
import { table } from '../output.js';
import type { DeletedGroupReport, GroupReport, PodReport } from './report.js';
import { formatKindAndName } from './workloads.js';

const MAX_ROWS = 5;
const MAX_EVENTS = 3;

function section(head: string[], rows: (string | number)[][]): string[] {
  if (rows.length === 0) return [];
  const rest = rows.length > MAX_ROWS ? `\n... and ${rows.length - MAX_ROWS} more; -o json shows all` : '';
  return [table([head, ...rows.slice(0, MAX_ROWS)]) + rest];
}

function bullets(title: string, lines: string[]): string[] {
  return lines.length > 0 ? [title, ...lines.map((it) => `  - ${it}`)] : [];
}

function leftoverSection(leftovers: Leftover[]): string[] {
  const lines = leftovers.map(
    ({ description, host, command }) => `${description}\n    to delete it, run on ${host}: ${command}`,
  );
  const rest = lines.length > MAX_ROWS ? [`and ${lines.length - MAX_ROWS} more; -o json shows all`] : [];
  return lines.length > 0 ? [bullets('Leftovers:', [...lines.slice(0, MAX_ROWS), ...rest]).join('\n')] : [];
}

export function formatDeletedGroupReport({ name, unread, leftovers }: DeletedGroupReport): string {
  const headline = `There is no NodeGroup named ${name}. A new one of that name takes up what it has left.`;
  return [headline, ...leftoverSection(leftovers), ...bullets('Could not read:', unread)].join('\n');
}

function headlineOf({ name, host, status = {}, taints, problems, unread }: GroupReport): string {
  const { nodes = '?', readyNodes = '?', free, allocatable } = status;
  const usage = (key: string): string => `${free?.[key] ?? '?'} of ${allocatable?.[key] ?? '?'} ${key}`;
  return [
    `${name} on ${host}: Ready=${conditionOf({ status }, 'Ready')?.status ?? 'Unknown'}, ${readyNodes} of ${nodes} nodes Ready, ${usage('cpu')} and ${usage('memory')} free`,
    ...(taints.length > 0 ? [`Cluster taints: ${taints.join(', ')}`] : []),
    ...(problems.length > 0 ? bullets('Problems:', problems) : ['No problems found.']),
    ...bullets('Could not read:', unread),
  ].join('\n');
}

export function formatGroupReport(report: GroupReport): string {
  const podRows = (pods: PodReport[]): string[][] =>
    pods.map(({ namespace, name, node, reason }) => [`${namespace}/${name}`, node ?? '-', reason]);
  const allWorkloads = DEFAULT_KINDS.map(({ kind }) => kind).join();
  return [
    headlineOf(report),
    ...section(
      ['NODE', 'READY', 'PODS', 'NOTES'],
      report.nodes.map((it) => [it.name, it.ready ? 'yes' : 'no', it.pods, it.notes.join(', ')]),
    ),
    ...section(
      ['WORKLOAD', 'READY', 'HEALTH', 'NODES'],
      report.workloads.map((it) => [
        formatKindAndName(it),
        `${it.readyPods ?? '?'}${it.replicas === undefined ? '' : `/${it.replicas}`}`,
        it.health ?? '-',
        joinTruncated(it.nodes ?? ['?']),
      ]),
    ),
    ...section(['PENDING POD', 'NODE', 'REASON'], podRows(report.pendingPods)),
    ...section(['UNREADY POD', 'NODE', 'REASON'], podRows(report.unreadyPods)),
    ...section(['STRAY POD', 'NODE', 'REASON'], podRows(report.strayPods)),
    ...section(
      ['FAILED WORK', 'MESSAGE'],
      report.failedWorks.map((it) => [formatKindAndName(it), it.message]),
    ),
    ...leftoverSection(report.leftovers),
    ...section(
      ['OVERRIDE', 'PRIORITY', 'KINDS', 'SETS'],
      report.overrides.map(({ source, name, priority, kinds, sets }) => [
        `${source}/${name}`,
        priority,
        kinds.join() === allWorkloads ? 'workloads' : joinTruncated(kinds),
        joinTruncated(sets),
      ]),
    ),
    ...section(
      ['EVENT', 'REASON', 'MESSAGE'],
      report.events.slice(0, MAX_EVENTS).map((it) => [it.lastTimestamp, it.reason, it.message]),
    ),
  ].join('\n\n');
}
