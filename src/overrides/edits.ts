// Karmada has seven kinds of overrider, and several can change the same field. This file turns them all into
// edits of paths, so that they can be compared.
import { isDeepStrictEqual } from 'node:util';
import type { TypeMeta, Overriders } from '../api/override-schema.js';
import { ANY_SEGMENT, PathIndex } from './path-index.js';

interface PathEdit {
  /** ANY_SEGMENT matches every container. A segment that starts with "#" names a part of a value. */
  path: string[];
  operator: 'add' | 'remove' | 'replace';
  value?: unknown;
  /** What it changes: a field or key, a part of an image, or a word of a command line. */
  target: 'field' | 'image' | 'word';
}

/** Where Karmada looks for an object's containers. */
export type ContainerLayout = 'pod' | 'template';

export const containerLayoutOf = ({ kind }: Pick<TypeMeta, 'kind'>): ContainerLayout =>
  kind === 'Pod' ? 'pod' : 'template';

type EditFilter = (edit: PathEdit) => boolean;

const segmentsOf = (pointer: string): string[] => pointer.split('/').slice(1);

/** Groups each flag with the words after it, so that `--v 2` and `--v=3` are both edits of "--v". */
function flagsIn(words: string[]): string[][] {
  const flags: string[][] = [];
  for (const word of words) {
    const last = flags.at(-1);
    if (!word.startsWith('-') && last?.[0]?.startsWith('-')) last.push(word);
    else flags.push([word]);
  }
  return flags;
}

/** The overriders with only the edits that pass `keep`, as they would apply to an object with this layout. */
export function filterEdits(overriders: Overriders, layout: ContainerLayout, keep: EditFilter): Overriders {
  const containers = segmentsOf(layout === 'pod' ? '/spec/containers' : '/spec/template/spec/containers');
  const words = (field: string, list: Overriders['argsOverrider']): typeof list =>
    list?.map((it) => {
      const kept = flagsIn(it.value ?? []).filter((flag) => {
        const path = [
          ...containers,
          ANY_SEGMENT,
          field,
          `#${it.containerName}`,
          `#${flag[0]?.split('=')[0] ?? ''}`,
        ];
        return keep({ target: 'word', path, operator: it.operator, value: flag });
      });
      return { ...it, value: kept.flat() };
    });
  const keys = (field: string, list: Overriders['labelsOverrider']): typeof list =>
    list?.map(({ operator, value: all }) => {
      const kept = Object.entries(all).filter(([key, value]) =>
        keep({ target: 'field', path: ['metadata', field, key.replace('/', '~1')], operator, value }),
      );
      return { operator, value: Object.fromEntries(kept) };
    });
  const filtered: Overriders = {
    imageOverrider: overriders.imageOverrider?.filter(({ predicate, component, operator, value }) => {
      const image = predicate ? segmentsOf(predicate.path) : [...containers, ANY_SEGMENT, 'image'];
      return keep({ target: 'image', path: [...image, `#${component}`], operator, value });
    }),
    commandOverrider: words('command', overriders.commandOverrider),
    argsOverrider: words('args', overriders.argsOverrider),
    labelsOverrider: keys('labels', overriders.labelsOverrider),
    annotationsOverrider: keys('annotations', overriders.annotationsOverrider),
    fieldOverrider: overriders.fieldOverrider?.flatMap(({ fieldPath, json = [], yaml = [] }) => {
      const kept = [...json, ...yaml].filter(({ subPath, operator, value }) =>
        keep({ target: 'field', path: segmentsOf(`${fieldPath}/#${subPath}`), operator, value }),
      );
      return kept.length > 0 ? [{ fieldPath, [json.length > 0 ? 'json' : 'yaml']: kept }] : [];
    }),
    plaintext: overriders.plaintext?.filter(({ path, operator, value }) =>
      keep({ target: 'field', path: segmentsOf(path), operator, value }),
    ),
  };
  return Object.fromEntries(
    Object.entries<unknown[] | undefined>(filtered).filter(([, list]) => list?.length),
  );
}

/** Every override is compared with every other, for each of its kinds, so derived values are cached. */
function memoized<T>(derive: (overriders: Overriders, layout: ContainerLayout) => T): typeof derive {
  const known = { pod: new WeakMap<Overriders, T>(), template: new WeakMap<Overriders, T>() };
  return (overriders, layout) => {
    const value = known[layout].get(overriders) ?? derive(overriders, layout);
    known[layout].set(overriders, value);
    return value;
  };
}

/** In the order in which filterEdits visits them. */
export const editsOf = memoized((overriders, layout) => {
  const edits: PathEdit[] = [];
  filterEdits(overriders, layout, (edit) => edits.push(edit) > 0);
  return edits;
});

export const editIndexOf = memoized((overriders, layout) => new PathIndex(editsOf(overriders, layout)));

function contains(outer: string[], inner: string[]): boolean {
  return outer.length <= inner.length && outer.every((it, i) => it === inner[i] || it === ANY_SEGMENT);
}

function haveSameEffect(a: PathEdit, b: PathEdit): boolean {
  if (a.path.length !== b.path.length) return false;
  if (a.operator === 'remove' || b.operator === 'remove') return a.operator === b.operator;
  // For an image, add appends. Elsewhere it sets, as replace does.
  return (a.target !== 'image' || a.operator === b.operator) && isDeepStrictEqual(a.value, b.value);
}

/** Whether the result depends on the order of the edit and the others. Two appends to one list do not conflict. */
export function conflictsWithEdits(edit: PathEdit, others: PathIndex<PathEdit>): boolean {
  const { path } = edit;
  return others.some(path, (other) => {
    const bothAppend = path.at(-1) === '-' && other.path.at(-1) === '-' && path.length === other.path.length;
    return !bothAppend && !haveSameEffect(edit, other);
  });
}

/** Whether an edit must be dropped for later overrides to take effect. Most can stay, and are overwritten. */
export function blocksLaterEdits(edit: PathEdit, later: PathIndex<PathEdit>[]): boolean {
  const any = (test: (other: PathEdit) => boolean): boolean =>
    later.some((edits) => edits.some(edit.path, (other) => other.target === edit.target && test(other)));
  switch (edit.target) {
    case 'image':
      return any((other) => other.operator === 'add' && contains(other.path, edit.path));
    case 'word':
      return any((other) => isDeepStrictEqual(edit, other));
    case 'field':
      // What has been removed can be neither replaced nor removed again, and nothing can be put inside it.
      return edit.operator === 'remove' && any((other) => contains(edit.path, other.path));
  }
}

/** Such as "/spec/replicas" or "the image Tag". */
export function describeEditedField({ target, path }: PathEdit): string {
  const [last = '', container = ''] = path.map((it) => it.replace(/^#/, '')).reverse();
  if (target === 'field') return `/${path.join('/')}`;
  return target === 'image' ? `the image ${last}` : `${last} of the container ${container}`;
}
