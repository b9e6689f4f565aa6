import type { Client } from '../../kube/client.js';
import { mapInBatches } from '../../util/concurrency.js';
import { messageOf } from '../../util/errors.js';
import { readHost } from '../host-access.js';
import { possibleHosts, readLeftovers } from '../leftovers-live.js';
import type { Fault, Installation } from './installation.js';

export async function leftoverFaults(
  { groups = [], clusters }: Installation,
  karmada: Client,
): Promise<Fault[]> {
  const faults = await mapInBatches(possibleHosts(clusters), async (cluster): Promise<Fault[]> => {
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
      return [
        {
          cause: `${host} could not be searched: ${messageOf(error)}`,
          cure: 'run doctor again when it answers',
          isNote: true,
        },
      ];
    }
  });
  return faults.flat();
}
