// When Karmada stops sending something to a host's own Cluster, it deletes the host's object of that name. If that is a
// group's, the host's admission policies refuse. The Work would then stay for ever, and block `karmadactl unjoin`.
import { CRD_POLICY_NAME, OWNERSHIP_POLICY_NAME } from '../api/labels.js';
import type { Client } from '../kube/client.js';
import { resourceOfKind } from '../kube/discovery.js';
import { hasCode } from '../kube/errors.js';
import { workNamespaceOf, WORKS } from '../kube/karmada/works.js';
import { pathOf } from '../kube/resources.js';
import type { KubeObject } from '../kube/types.js';
import { hostClientOf } from './copies.js';
import type { Term } from './term.js';
import { setFinalizer } from './writes.js';

/** An ordinary deletion is over by then. */
export const HOST_WORK_DELAY_MS = 2000;
const EXECUTION_FINALIZER = 'karmada.io/execution-controller';

/** Asks the host by a dry run of the DELETE that Karmada sends. */
async function isProtected(host: Client, manifest: Required<KubeObject>): Promise<boolean> {
  const of = await resourceOfKind(host, manifest);
  if (!of) return false;
  try {
    const body = { propagationPolicy: 'Background', dryRun: ['All'] };
    await host.text({ method: 'DELETE', path: pathOf(of, manifest.metadata), body });
    return false;
  } catch (error) {
    if (!hasCode(error, 403, 404)) throw error;
    return [OWNERSHIP_POLICY_NAME, CRD_POLICY_NAME].some((name) => error.message.includes(name));
  }
}

/** The key is `<host>/<Work>`. */
export async function releaseHostWork(term: Term, key: string): Promise<void> {
  const [host = '', name = ''] = key.split('/');
  const work = await term.karmada.find(WORKS, { namespace: workNamespaceOf(host), name });
  const [manifest, ...others] = work?.spec.workload?.manifests ?? [];
  if (!work?.metadata.deletionTimestamp || !manifest || others.length > 0 || !term.viewOf(host)) return;
  if (await isProtected(hostClientOf(term, host), manifest))
    await setFinalizer(term.karmada, WORKS, work, { finalizer: EXECUTION_FINALIZER, present: false });
}
