// Templates as Karmada holds them, and the objects that members make of them.
import _ from 'lodash';
import { podTemplate } from '../harness/manifests.js';

export const GENERATION = 2;
export const STARTED = '2027-03-01T09:00:00Z';
export const ENDED = '2027-03-01T09:30:00Z';

const selector = { matchLabels: { app: 'web' } };
const SPECS = {
  Deployment: ['apps/v1', { replicas: 4, selector, template: podTemplate('web') }],
  StatefulSet: ['apps/v1', { replicas: 4, selector, serviceName: 'web', template: podTemplate('web') }],
  DaemonSet: ['apps/v1', { selector, template: podTemplate('web') }],
  Job: [
    'batch/v1',
    { parallelism: 4, completions: 8, template: podTemplate('web', { restartPolicy: 'Never' }) },
  ],
  Service: ['v1', { selector: { app: 'web' }, ports: [{ name: 'http', port: 80, protocol: 'TCP' }] }],
  PersistentVolumeClaim: [
    'v1',
    { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
  ],
} as const;

export type Kind = keyof typeof SPECS;
export const KIND_NAMES = Object.keys(SPECS) as Kind[];

export function template(kind: Kind, spec = {}, metadata = {}): ReturnType<typeof JSON.parse> {
  const [apiVersion, defaults] = SPECS[kind];
  return {
    apiVersion,
    kind,
    metadata: { namespace: 'default', name: 'web', generation: GENERATION, ...metadata },
    spec: { ...structuredClone(defaults), ...spec },
  };
}

/** A member's copy of generation `of` of a template, which its controller has seen. */
export function member(kind: Kind, spec, status, of: number | bigint = GENERATION) {
  const annotations = { 'resourcetemplate.karmada.io/generation': String(of) };
  const hasGenerations = ['Deployment', 'StatefulSet', 'DaemonSet'].includes(kind);
  return {
    ...template(kind, spec, { generation: 5, annotations }),
    status: { ...(hasGenerations && { observedGeneration: 5 }), ...status },
  };
}

export const condition = (type: string, status: boolean, reason = 'Because', message?: string) => ({
  type,
  status: status ? 'True' : 'False',
  reason,
  message,
  lastTransitionTime: STARTED,
});

/** The counters of a Deployment or StatefulSet. */
export const pods = (replicas: number, available = replicas, updated = replicas) => ({
  replicas,
  readyReplicas: available,
  availableReplicas: available,
  updatedReplicas: updated,
});

export const TIMED_OUT = condition('Progressing', false, 'ProgressDeadlineExceeded');

export function deploymentWith(replicas: number, available = replicas, more = [], of = GENERATION) {
  const own =
    available === replicas
      ? condition('Available', true)
      : condition('Available', false, 'MinimumReplicasUnavailable');
  return member('Deployment', { replicas }, { ...pods(replicas, available), conditions: [own, ...more] }, of);
}

export const completedJob = (completions: number, succeeded = completions) =>
  member(
    'Job',
    { completions },
    {
      succeeded,
      startTime: STARTED,
      completionTime: ENDED,
      conditions: [condition('SuccessCriteriaMet', true), condition('Complete', true)],
    },
  );

export const failedJob = (completions: number) =>
  member(
    'Job',
    { completions },
    {
      failed: 1,
      startTime: STARTED,
      conditions: ['FailureTarget', 'Failed'].map((type) => condition(type, true, 'BackoffLimitExceeded')),
    },
  );

export const refused = (clusterName: string, message: string) => ({
  clusterName,
  appliedMessage: `Failed to apply all manifests (0/1): ${message}`,
  health: 'Unknown',
});

export const groupName = (index: number) => `store-${_.padStart(String(index), 4, '0')}`;
