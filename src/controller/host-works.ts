// When Karmada stops sending an object to a host's own Cluster, it deletes the host's object of that name. If that
// object belongs to a group, the host's admission policies refuse. The Work would then never be deleted, and would
// block `karmadactl unjoin`. This reconciler removes the finalizer of such a Work.
import { CRD_POLICY_NAME, OWNERSHIP_POLICY_NAME } from '../api/labels.js';
import type { Client } from '../kube/client.js';
import { resourceOfKind } from '../kube/discovery.js';
import { hasCode } from '../kube/errors.js';
import { Informer } from '../kube/informer.js';
import { workNamespaceOf, WORKS } from '../kube/karmada/works.js';
import { isTerminating } from '../kube/objects.js';
import { pathOf } from '../kube/resources.js';
import type { KubeObject } from '../kube/types.js';
import type { ReconcileContext } from './context.js';
import { hostClientOf } from './copies.js';
import { DONE, splitHostKey, type Reconciler, type ReconcileResult } from './reconciler.js';
import { setFinalizer } from './writes.js';

/** An ordinary deletion has finished after this time. */
const DELETION_GRACE_MS = 2000;
const EXECUTION_FINALIZER = 'karmada.io/execution-controller';

/** Asks the host with a dry run of the DELETE that Karmada sends. */
async function isProtected(host: Client, manifest: Required<KubeObject>): Promise<boolean> {
  const resource = await resourceOfKind(host, manifest);
  if (!resource) return false;
  try {
    const body = { propagationPolicy: 'Background', dryRun: ['All'] };
    await host.text({ method: 'DELETE', path: pathOf(resource, manifest.metadata), body });
    return false;
  } catch (error) {
    if (!hasCode(error, 403, 404)) throw error;
    return [OWNERSHIP_POLICY_NAME, CRD_POLICY_NAME].some((name) => error.message.includes(name));
  }
}

async function reconcileHostWork(ctx: ReconcileContext, key: string): Promise<ReconcileResult> {
  const { host, name } = splitHostKey(key);
  const work = await ctx.karmada.find(WORKS, { namespace: workNamespaceOf(host), name });
  if (!work?.metadata.deletionTimestamp) return DONE;
  const [manifest, ...others] = work.spec.workload?.manifests ?? [];
  if (!manifest || others.length > 0 || !ctx.hostCacheOf(host)) return DONE;
  if (await isProtected(hostClientOf(ctx, host), manifest))
    await setFinalizer(ctx.karmada, WORKS, work, { finalizer: EXECUTION_FINALIZER, present: false });
  return DONE;
}

/** The key is `<host>/<Work>`. */
export function hostWorkReconciler(ctx: ReconcileContext): Reconciler {
  return {
    reconcile: (key) => reconcileHostWork(ctx, key),
    hostOf: (key) => splitHostKey(key).host,
    watchHost(queue, { host }, signal) {
      const terminatingWorks = new Informer(ctx.fleet.karmadaSource, WORKS, {
        namespace: workNamespaceOf(host.name),
        transform: (work) => (isTerminating(work) ? work.metadata.name : undefined),
        signal,
      });
      terminatingWorks.onChange((_previous, name) => {
        if (name) queue.addAfter(`${host.name}/${name}`, DELETION_GRACE_MS);
      });
    },
  };
}
