import { groupsInLabels, nodeLabelOf } from '../api/names.js';
import { ignoreNotFound } from '../kube/client.js';
import { isTerminating } from '../kube/objects.js';
import { NODES } from '../kube/resources.js';
import type { HostView } from './host-view.js';
import type { Term } from './term.js';

/** The nodes whose label for the group is yet to be set or taken off. */
export function mislabelledNodes({ membership }: HostView, group: string): string[] {
  const [members, labelled] = [membership.nodesOf(group), membership.labelledFor(group)];
  return [
    ...[...members].filter((it) => !labelled.has(it)),
    ...[...labelled].filter((it) => !members.has(it)),
  ];
}

/** The key is `<host>/<node>`. Labels of groups that are gone or not ours stay: a retained workload still needs them. */
export async function reconcileNode(term: Term, key: string): Promise<void> {
  const [host = '', name = ''] = key.split('/');
  const view = term.viewOf(host);
  const node = view?.nodes.get(name);
  if (!node || view?.reach !== 'current') return;
  const [wanted, actual] = [view.membership.groupsOf(name), new Set(groupsInLabels(node.labels))];
  const wrong = [...wanted, ...actual].filter((it) => {
    const group = term.groupOn(host, it);
    return wanted.has(it) !== actual.has(it) && term.serves(group) && !isTerminating(group);
  });
  if (wrong.length === 0) return;
  const labels = Object.fromEntries(wrong.map((it) => [nodeLabelOf(it), wanted.has(it) ? 'true' : null]));
  await ignoreNotFound(view.host.client.patch(NODES, { name }, { metadata: { labels } }));
}
