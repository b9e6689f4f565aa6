import { NODE_GROUPS } from '../api/node-group.js';
import { Client } from '../kube/client.js';
import { kubeconfigEndpoint, type KubeconfigChoice } from '../kube/kubeconfig.js';
import { formatDeletedGroupReport, formatGroupReport } from './describe/format.js';
import { readDeletedGroup, readGroup } from './describe/read.js';
import { buildGroupReport } from './describe/report.js';
import { print, type OutputOptions } from './output.js';

export type DescribeOptions = KubeconfigChoice & OutputOptions;

export async function describe(name: string, options: DescribeOptions): Promise<void> {
  const karmada = new Client(await kubeconfigEndpoint(options));
  try {
    const group = await karmada.find(NODE_GROUPS, { name });
    if (group) print(buildGroupReport(await readGroup(karmada, group)), options, formatGroupReport);
    else print(await readDeletedGroup(karmada, name), options, formatDeletedGroupReport);
  } finally {
    karmada.close();
  }
}
