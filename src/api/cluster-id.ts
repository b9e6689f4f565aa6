import { createHash } from 'node:crypto';

/**
 * A group's Cluster's `spec.id`, and the UID of kube-system in the group's view: karmada-agent starts only
 * if the two agree. It is stored, so it can never change.
 */
export function clusterIdOf(host: string, group: string): string {
  const digest = createHash('sha256').update(`edgegroups.dev/${host}/${group}`).digest('hex');
  return digest.replace(/^(.{8})(.{4})(.{4})(.{4})(.{12}).*/, '$1-$2-$3-$4-$5');
}
