// A path to a field, declared once for an object's JSON and its protobuf.
import { EACH, type Path } from '../util/json-path.js';

/**
 * A field's JSON name, and its number in the kind's generated.proto. `list` marks a repeated field. `inline` marks an
 * embedded Go struct, which is a level of its own in protobuf but not in JSON.
 */
export type FieldStep = readonly [name: string, protobufNumber: number, shape?: 'list' | 'inline'];

export function pathOfSteps(steps: readonly FieldStep[]): Path {
  return steps.flatMap(([name, , shape]) => (shape === 'list' ? [name, EACH] : name));
}
