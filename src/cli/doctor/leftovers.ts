// The check for objects on the hosts that Karmada no longer manages.
import type { Client } from '../../kube/client.js';
import { mapConcurrently } from '../../util/concurrency.js';
import { messageOf } from '../../util/errors.js';
import { readHost } from '../host-access.js';
import { possibleHosts, readLeftovers } from '../leftovers/read.js';
import type { DoctorFinding, Installation } from './installation.js';

export async function checkLeftovers(
  { groups = [], clusters }: Installation,
  karmada: Client,
): Promise<DoctorFinding[]> {
  const faults = await mapConcurrently(possibleHosts(clusters), async (cluster): Promise<DoctorFinding[]> => {
    const { name: host } = cluster.metadata;
    try {
      const leftovers = await readHost(karmada, cluster, (client) =>
        readLeftovers(client, { karmada, host, groups, clusters }),
      );
      return leftovers.map(({ type, description, command }) => ({
        cause: description,
        cure: `to delete it, run on ${host}: ${command}`,
        ...(type === 'KeptClaim' && { isNote: true }),
      }));
    } catch (error) {
      const cause = `${host} could not be searched: ${messageOf(error)}`;
      return [{ cause, cure: 'run doctor again when it answers', isNote: true }];
    }
  });
  return faults.flat();
}
