import { NODE_PORTS_ANNOTATION } from '../../api/labels.js';
import { jsonAnnotationOf, withJsonAnnotation, type ApiObject } from '../../kube/objects.js';
import {
  asArray,
  isJsonObject,
  parsePath,
  updateObjectAt,
  valueAt,
  withoutKeys,
  type JsonObject,
} from '../../util/json-path.js';

const HEALTH_CHECK = 'healthCheckNodePort';
const PORTS = parsePath('spec.ports.*');
const TAKEN = /(?:Invalid value:|NodePort) (\d+): provided port is already allocated/;

/** The node port that a host's refusal says is taken. */
export function takenPortIn(message: string): number | undefined {
  const port = TAKEN.exec(message)?.[1];
  return port === undefined ? undefined : Number(port);
}

function nameOf(port: unknown): string {
  return isJsonObject(port) && typeof port.name === 'string' ? port.name : '';
}

/** Leaves taken node ports to the host, and keeps what it chose for as long as the same port is asked for. */
export function withFreePorts(
  service: ApiObject,
  taken: ReadonlySet<unknown>,
  current?: ApiObject,
): ApiObject {
  const before = current ? jsonAnnotationOf(current, NODE_PORTS_ANNOTATION) : {};
  const record: [string, unknown][] = [];
  const settle = (holder: JsonObject, field: string, name: string, held: unknown): JsonObject => {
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
  const heldPorts = asArray(valueAt(current, ['spec', 'ports']));
  const ported = updateObjectAt(service, PORTS, (port) => {
    const held = heldPorts.find((it) => nameOf(it) === nameOf(port));
    return settle(port, 'nodePort', nameOf(port), valueAt(held, ['nodePort']));
  });
  const checked = updateObjectAt(ported, ['spec'], (spec) =>
    settle(spec, HEALTH_CHECK, HEALTH_CHECK, valueAt(current, ['spec', HEALTH_CHECK])),
  );
  return withJsonAnnotation(checked, NODE_PORTS_ANNOTATION, record);
}
