// Array reads that throw on a wrong index. Each kind of array has its own function, because V8 slows
// down a read that sees several kinds, and these run once for each node.

function outOfRange(index: number): never {
  throw new RangeError(`index ${index} is out of range`);
}

export function intAt(array: Int32Array, index: number): number {
  return array[index] ?? outOfRange(index);
}

export function floatAt(array: Float64Array, index: number): number {
  return array[index] ?? outOfRange(index);
}

export function itemAt<Item>(array: readonly Item[], index: number): Item {
  return array[index] ?? outOfRange(index);
}

export function addAt(array: Float64Array, index: number, amount: number): void {
  array[index] = floatAt(array, index) + amount;
}
