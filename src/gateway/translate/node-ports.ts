// All groups share the host's node ports, so a Service may get another port than it requests.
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

/** The node port that a host's error message reports as taken. */
export function takenPortIn(message: string): number | undefined {
  const port = TAKEN.exec(message)?.[1];
  return port === undefined ? undefined : Number(port);
}

function nameOf(port: unknown): string {
  return isJsonObject(port) && typeof port.name === 'string' ? port.name : '';
}

/** Lets the host allocate a replacement for each taken node port, and keeps it while the same port is requested. */
export function withFreePorts(
  service: ApiObject,
  taken: ReadonlySet<unknown>,
  current?: ApiObject,
): ApiObject {
  const before = current ? jsonAnnotationOf(current, NODE_PORTS_ANNOTATION) : {};
  const record: [string, unknown][] = [];
  const resolvePort = (parent: JsonObject, field: string, name: string, allocated: unknown): JsonObject => {
    const [requested, requestedBefore] = [parent[field], valueAt(before, [name])];
    if (!requested || requested === allocated) {
      if (requestedBefore !== undefined) record.push([name, requestedBefore]);
      return parent;
    }
    if (requested !== requestedBefore && !taken.has(requested)) return parent;
    record.push([name, requested]);
    return allocated && !taken.has(allocated)
      ? { ...parent, [field]: allocated }
      : withoutKeys(parent, (key) => key === field);
  };
  const allocatedPorts = asArray(valueAt(current, ['spec', 'ports']));
  const withPorts = updateObjectAt(service, PORTS, (port) => {
    const allocated = allocatedPorts.find((it) => nameOf(it) === nameOf(port));
    return resolvePort(port, 'nodePort', nameOf(port), valueAt(allocated, ['nodePort']));
  });
  const checked = updateObjectAt(withPorts, ['spec'], (spec) =>
    resolvePort(spec, HEALTH_CHECK, HEALTH_CHECK, valueAt(current, ['spec', HEALTH_CHECK])),
  );
  return withJsonAnnotation(checked, NODE_PORTS_ANNOTATION, record);
}
