import {
  changeTree,
  dotted,
  isTree,
  listOf,
  recordIn,
  valueAt,
  withoutKeys,
  withRecord,
  type ApiObject,
  type Tree,
} from '../../kube/tree.js';

/** Stored: for each port's name, the node port that was asked for and found taken. */
export const NODE_PORTS_ANNOTATION = 'edgegroups.dev/node-ports';

const HEALTH_CHECK = 'healthCheckNodePort';
const PORTS = dotted('spec.ports.*');
const TAKEN = /(?:Invalid value:|NodePort) (\d+): provided port is already allocated/;

/** The node port that a host's refusal says is taken. */
export function takenPortIn(message: string): number | undefined {
  const port = TAKEN.exec(message)?.[1];
  return port === undefined ? undefined : Number(port);
}

function nameOf(port: unknown): string {
  return isTree(port) && typeof port.name === 'string' ? port.name : '';
}

/** Leaves taken node ports to the host, and keeps what it chose for as long as the same port is asked for. */
export function withFreePorts(
  service: ApiObject,
  taken: ReadonlySet<unknown>,
  current?: ApiObject,
): ApiObject {
  const before = current ? recordIn(current, NODE_PORTS_ANNOTATION) : {};
  const record: [string, unknown][] = [];
  const settle = (holder: Tree, field: string, name: string, held: unknown): Tree => {
    const [asked, askedBefore] = [holder[field], valueAt(before, [name])];
    if (!asked || asked === held) {
      if (askedBefore !== undefined) record.push([name, askedBefore]);
      return holder;
    }
    if (asked !== askedBefore && !taken.has(asked)) return holder;
    record.push([name, asked]);
    return held && !taken.has(held)
      ? { ...holder, [field]: held }
      : withoutKeys(holder, (key) => key === field);
  };
  const heldPorts = listOf(valueAt(current, ['spec', 'ports']));
  const ported = changeTree(service, PORTS, (port) => {
    const held = heldPorts.find((it) => nameOf(it) === nameOf(port));
    return settle(port, 'nodePort', nameOf(port), valueAt(held, ['nodePort']));
  });
  const checked = changeTree(ported, ['spec'], (spec) =>
    settle(spec, HEALTH_CHECK, HEALTH_CHECK, valueAt(current, ['spec', HEALTH_CHECK])),
  );
  return withRecord(checked, NODE_PORTS_ANNOTATION, record);
}
