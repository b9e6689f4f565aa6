// Label keys and resource names that Kubernetes itself defines.

/** Every namespace has this label, with its name. */
export const NAME_LABEL = 'kubernetes.io/metadata.name';

/** Whether amounts of a node's resource are bytes, and so are written as Ki, Mi and Gi. */
export function isBytes(name: string): boolean {
  return name === 'memory' || name === 'ephemeral-storage' || name.startsWith('hugepages-');
}
