// Under `serve`, rules see pods and templates that come from an API server. This makes a workload from a file look
// the same: it has all its fields, and the defaults that an API server gives to a pod and its containers.
import mapValues from 'lodash/mapValues.js';
import merge from 'lodash/merge.js';
import { workloadKindOf } from '../kube/kinds.js';
import { formatQuantity, parseQuantity } from '../kube/quantity.js';
import type { Container, KubeObject, PodSpec } from '../kube/types.js';
import { updateObjectAt, valueAt, type JsonObject } from '../util/json-path.js';
import { sanitized } from './schemas.js';

function canonical(quantities: Record<string, string>): Record<string, string> {
  return mapValues(quantities, (text) => formatQuantity(parseQuantity(text)));
}

function withContainerDefaults(container: Container): Container {
  const { image, ports, resources = {} } = container;
  const { requests, limits } = resources;
  // The image has the tag `latest`, or neither a tag nor a digest.
  const isLatest = /:latest(@|$)|(^|\/)[^/:@]+$/.test(image ?? '');
  return {
    imagePullPolicy: isLatest ? 'Always' : 'IfNotPresent',
    terminationMessagePath: '/dev/termination-log',
    terminationMessagePolicy: 'File',
    ...container,
    ...(ports && { ports: ports.map((port) => ({ protocol: 'TCP', ...port })) }),
    resources: {
      ...resources,
      ...(requests && { requests: canonical(requests) }),
      ...(limits && { limits: canonical(limits) }),
    },
  };
}

function withPodDefaults(spec: PodSpec): PodSpec {
  const { containers, initContainers } = spec;
  return {
    dnsPolicy: 'ClusterFirst',
    restartPolicy: 'Always',
    schedulerName: 'default-scheduler',
    securityContext: {},
    terminationGracePeriodSeconds: 30,
    ...spec,
    containers: containers.map(withContainerDefaults),
    ...(initContainers && { initContainers: initContainers.map(withContainerDefaults) }),
  };
}

/** `parsed` is what parseSavedObject returned for `saved`. An object with no pod spec is returned as it is. */
export function asStoredWorkload(saved: JsonObject, parsed: KubeObject): KubeObject {
  const templatePath = workloadKindOf(parsed)?.templatePath;
  const specPath = templatePath && [...templatePath, 'spec'];
  if (!specPath || !valueAt(parsed, specPath)) return parsed;
  // The parsed values win, because the schemas convert types: a bare number becomes a quantity's text.
  const whole = merge(sanitized(saved), parsed);
  return updateObjectAt(whole, specPath, (spec) => withPodDefaults(spec as PodSpec));
}
