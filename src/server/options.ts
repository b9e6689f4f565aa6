import type { AgentSettings } from '../controller/settings.js';
import type { KubeconfigChoice } from '../kube/kubeconfig.js';

/** The flags of `edgegroups serve`. */
export interface ServeOptions extends KubeconfigChoice, AgentSettings {
  snapshot?: string;
  bindAddress: string;
  advertiseHost?: string;
  certDir: string;
  webhookPort: number;
  estimatorPort: number;
  gatewayPort: number;
  metricsPort: number;
  namespace: string;
  estimatorServicePrefix: string;
  estimateAllClusters?: boolean;
  rule: string[];
  hosts?: string;
  localHost?: string;
  localKubeconfig?: string;
  logLevel: string;
}
