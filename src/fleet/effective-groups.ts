import { isDeepStrictEqual } from 'node:util';
import { SET_LABEL } from '../api/labels.js';
import type { NodeGroupSet } from '../api/node-group-set.js';
import type { NodeGroup } from '../api/node-group.js';
import { groupForLabelValue, labelValueOfGroup } from '../groups/set-groups.js';
import { isTerminating } from '../kube/objects.js';
import { labelOf } from '../kube/selectors.js';
import { indexBy, Store } from '../kube/store.js';

const setNameOf = ({ metadata }: NodeGroup): string | undefined => labelOf(metadata.labels, SET_LABEL);

/** The group with the labels and spec that its set is going to write. A set does not write to a terminating group. */
export function effectiveGroup(stored: NodeGroup, set: NodeGroupSet | undefined): NodeGroup {
  const value = set && labelValueOfGroup(set, stored);
  if (!set || value === undefined || isTerminating(stored)) return stored;
  const { metadata, spec } = groupForLabelValue(set, value, stored);
  // syncMode is immutable, so the set cannot change it.
  const { syncMode } = stored.spec;
  return {
    ...stored,
    metadata: { ...stored.metadata, labels: metadata.labels },
    spec: { ...spec, syncMode },
  };
}

/**
 * All groups as their sets will leave them. An edit that a set is about to revert never shows here, and so cannot reach
 * a Cluster, a node or a workload. Karmada would delete a group's objects in the moment that a label differs.
 */
export class EffectiveGroups extends Store<NodeGroup> {
  constructor(
    private readonly stored: Store<NodeGroup>,
    private readonly sets: Store<NodeGroupSet>,
  ) {
    super();
    void Promise.all([stored.whenSynced, sets.whenSynced]).then(() => this.#follow());
  }

  #follow(): void {
    const groupsOfSet = indexBy(this.stored, setNameOf);
    this.stored.onChange((_previous, _current, name) => this.#update(name));
    this.sets.onChange((previous, current, name) => {
      if (!isDeepStrictEqual(previous?.spec, current?.spec))
        for (const { metadata } of groupsOfSet(name)) this.#update(metadata.name);
    });
    this.markSynced();
  }

  #update(name: string): void {
    const group = this.stored.get(name);
    this.set(name, group && effectiveGroup(group, this.sets.get(setNameOf(group) ?? '')));
  }
}
