import type { KubeconfigChoice } from '../kube/kubeconfig.js';
import type { OutputChoice } from './output.js';

export type DescribeOptions = KubeconfigChoice & OutputChoice;

export function describe(group: string, options: DescribeOptions): Promise<void> {
  return Promise.reject(new Error(`cannot describe ${group} as ${options.output ?? 'text'}: not built yet`));
}
