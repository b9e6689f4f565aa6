import { uninstall, type UninstallSettings } from '../controller/install/uninstall.js';
import { Client } from '../kube/client.js';
import { kubeconfigEndpoint, type KubeconfigChoice } from '../kube/kubeconfig.js';

export type UninstallOptions = KubeconfigChoice & UninstallSettings;

export async function runUninstall(options: UninstallOptions): Promise<void> {
  await uninstall(new Client(await kubeconfigEndpoint(options)), options, console.log);
  console.log('every workload keeps running; the groups are unreachable for Karmada once the service stops');
}
