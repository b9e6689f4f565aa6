// Karmada has seven kinds of overrider, and several can reach one field. Here each becomes edits of paths.
import { isDeepStrictEqual } from 'node:util';
import type { TypeMeta, Overriders } from '../api/override-schema.js';
import { ANY, PathIndex } from './path-index.js';

export interface Edit {
  /** In a path, ANY stands for every container, and a segment that starts with "#" for a part of a value. */
  path: string[];
  operator: 'add' | 'remove' | 'replace';
  value?: unknown;
  /** What it changes: a field or key, a part of an image, or a word of a command line. */
  of: 'field' | 'image' | 'word';
}

/** Where Karmada looks for an object's containers. */
export type Shape = 'pod' | 'template';

export const shapeOf = ({ kind }: Pick<TypeMeta, 'kind'>): Shape => (kind === 'Pod' ? 'pod' : 'template');

type Keep = (edit: Edit) => boolean;

const segmentsOf = (pointer: string): string[] => pointer.split('/').slice(1);

/** A flag with the words that follow it, so that `--v 2` and `--v=3` meet at "--v". */
function flagsIn(words: string[]): string[][] {
  const flags: string[][] = [];
  for (const word of words) {
    const last = flags.at(-1);
    if (!word.startsWith('-') && last?.[0]?.startsWith('-')) last.push(word);
    else flags.push([word]);
  }
  return flags;
}

/** The overriders, less the edits that `keep` turns down, as they would act on an object of this shape. */
export function filterEdits(overriders: Overriders, shape: Shape, keep: Keep): Overriders {
  const containers = segmentsOf(shape === 'pod' ? '/spec/containers' : '/spec/template/spec/containers');
  const words = (field: string, list: Overriders['argsOverrider']): typeof list =>
    list?.map((it) => {
      const kept = flagsIn(it.value ?? []).filter((flag) => {
        const path = [...containers, ANY, field, `#${it.containerName}`, `#${flag[0]?.split('=')[0] ?? ''}`];
        return keep({ of: 'word', path, operator: it.operator, value: flag });
      });
      return { ...it, value: kept.flat() };
    });
  const keys = (field: string, list: Overriders['labelsOverrider']): typeof list =>
    list?.map(({ operator, value: all }) => {
      const kept = Object.entries(all).filter(([key, value]) =>
        keep({ of: 'field', path: ['metadata', field, key.replace('/', '~1')], operator, value }),
      );
      return { operator, value: Object.fromEntries(kept) };
    });
  const filtered: Overriders = {
    imageOverrider: overriders.imageOverrider?.filter(({ predicate, component, operator, value }) => {
      const image = predicate ? segmentsOf(predicate.path) : [...containers, ANY, 'image'];
      return keep({ of: 'image', path: [...image, `#${component}`], operator, value });
    }),
    commandOverrider: words('command', overriders.commandOverrider),
    argsOverrider: words('args', overriders.argsOverrider),
    labelsOverrider: keys('labels', overriders.labelsOverrider),
    annotationsOverrider: keys('annotations', overriders.annotationsOverrider),
    fieldOverrider: overriders.fieldOverrider?.flatMap(({ fieldPath, json = [], yaml = [] }) => {
      const kept = [...json, ...yaml].filter(({ subPath, operator, value }) =>
        keep({ of: 'field', path: segmentsOf(`${fieldPath}/#${subPath}`), operator, value }),
      );
      return kept.length > 0 ? [{ fieldPath, [json.length > 0 ? 'json' : 'yaml']: kept }] : [];
    }),
    plaintext: overriders.plaintext?.filter(({ path, operator, value }) =>
      keep({ of: 'field', path: segmentsOf(path), operator, value }),
    ),
  };
  return Object.fromEntries(
    Object.entries<unknown[] | undefined>(filtered).filter(([, list]) => list?.length),
  );
}

/** Every override is compared with every other, for each of its kinds, so what follows from it is kept. */
function remembered<T>(derive: (overriders: Overriders, shape: Shape) => T): typeof derive {
  const known = { pod: new WeakMap<Overriders, T>(), template: new WeakMap<Overriders, T>() };
  return (overriders, shape) => {
    const value = known[shape].get(overriders) ?? derive(overriders, shape);
    known[shape].set(overriders, value);
    return value;
  };
}

/** In the order in which filterEdits asks about them. */
export const editsOf = remembered((overriders, shape) => {
  const edits: Edit[] = [];
  filterEdits(overriders, shape, (edit) => edits.push(edit) > 0);
  return edits;
});

export const editIndexOf = remembered((overriders, shape) => new PathIndex(editsOf(overriders, shape)));

function contains(outer: string[], inner: string[]): boolean {
  return outer.length <= inner.length && outer.every((it, i) => it === inner[i] || it === ANY);
}

function setSame(a: Edit, b: Edit): boolean {
  if (a.path.length !== b.path.length) return false;
  if (a.operator === 'remove' || b.operator === 'remove') return a.operator === b.operator;
  // For an image, add appends. Elsewhere it sets, as replace does.
  return (a.of !== 'image' || a.operator === b.operator) && isDeepStrictEqual(a.value, b.value);
}

/** Whether the result would depend on whether the edit or the others come first. Appends to one list combine. */
export function clashes(edit: Edit, others: PathIndex<Edit>): boolean {
  const { path } = edit;
  return others.some(path, (other) => {
    const bothAppend = path.at(-1) === '-' && other.path.at(-1) === '-' && path.length === other.path.length;
    return !bothAppend && !setSame(edit, other);
  });
}

/** Whether an edit has to go for those of later overrides to win. Mostly it can stay, and is simply overwritten. */
export function obstructs(edit: Edit, later: PathIndex<Edit>[]): boolean {
  const any = (test: (other: Edit) => boolean): boolean =>
    later.some((edits) => edits.some(edit.path, (other) => other.of === edit.of && test(other)));
  switch (edit.of) {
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
export function fieldOf({ of, path }: Edit): string {
  const [last = '', container = ''] = path.map((it) => it.replace(/^#/, '')).reverse();
  if (of === 'field') return `/${path.join('/')}`;
  return of === 'image' ? `the image ${last}` : `${last} of the container ${container}`;
}
