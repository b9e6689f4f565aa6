import type { KubeconfigChoice } from '../kube/kubeconfig.js';
import type { OutputChoice } from './output.js';

export interface EstimateOptions extends KubeconfigChoice, OutputChoice {
  filename: string;
  namespace?: string;
  snapshot?: string;
  rule: string[];
}

export function estimate(options: EstimateOptions): Promise<void> {
  return Promise.reject(new Error(`cannot estimate ${options.filename}: not built yet`));
}
