import { z } from 'zod';
import { findCondition, mergeConditions } from '../../kube/conditions.js';
import { verdict, verdictsSchema, type Verdict } from '../conditions.js';
import { groupsReady, listTroubles, troublesOf, type Shortfall, type Trouble } from '../groups-ready.js';
import { setStatus } from '../patch.js';
import { count, groupsOf, int64, read, total, type Group, type Hooks, type Item } from '../protocol.js';
import { replicaHooks } from '../replicas.js';
import {
  Counters,
  generationsOf,
  generationsShape,
  isCurrent,
  isHealthy,
  isObserved,
  mergedStatusShape,
  metadataSchema,
  observedGenerationOf,
  rolloutTrouble,
  unplaced,
} from '../rollout.js';
import { shorten } from '../text.js';

const TIMED_OUT = 'ProgressDeadlineExceeded';
// Every group's report is stored in one binding, which etcd holds to 1.5 MiB.
const MAX_REPORTED_MESSAGE = 256;

const counters = new Counters([
  'replicas',
  'updatedReplicas',
  'readyReplicas',
  'availableReplicas',
  'unavailableReplicas',
]);

const specSchema = z.object({
  replicas: count.default(0),
  paused: z.boolean().optional(),
  strategy: z
    .object({
      type: z.string().optional(),
      rollingUpdate: z.object({ maxUnavailable: z.union([count, z.string()]).optional() }).optional(),
    })
    .optional(),
});
const memberSchema = z.object({
  metadata: metadataSchema,
  spec: specSchema.prefault({}),
  status: z
    .object({ ...counters.shape, observedGeneration: int64.optional(), conditions: verdictsSchema })
    .nullish(),
});
const templateSchema = memberSchema.extend({ status: z.object(mergedStatusShape).nullish() });
// A report that Karmada's own interpreter collected has neither desiredReplicas nor conditions.
const reportSchema = z.object({
  ...counters.shape,
  ...generationsShape,
  desiredReplicas: count.optional(),
  conditions: verdictsSchema,
});

type Spec = z.infer<typeof specSchema>;
type Report = z.infer<typeof reportSchema>;

function desiredBy({
  desiredReplicas,
  replicas = 0,
  availableReplicas = 0,
  unavailableReplicas = 0,
}: Report): number {
  return desiredReplicas ?? Math.max(replicas, availableReplicas + unavailableReplicas);
}

/** How many of `replicas` must be available for Kubernetes to call a Deployment available. */
function minimumAvailable({ strategy }: Spec, replicas: number): number {
  const allowed = strategy?.type === 'Recreate' ? 0 : (strategy?.rollingUpdate?.maxUnavailable ?? '25%');
  return (
    replicas - (typeof allowed === 'number' ? allowed : Math.floor((replicas * parseInt(allowed)) / 100))
  );
}

function isBad({ type, status }: Verdict): boolean {
  return status === (type === 'ReplicaFailure' ? 'True' : 'False');
}

/** Only what a merge reads: times would make Karmada write a Work with each heartbeat. */
function reported(conditions: Verdict[] | null | undefined): Verdict[] | undefined {
  return conditions
    ?.filter((it) => it.type === 'Available' || isBad(it))
    .map(({ type, status, reason, message }) => ({
      type,
      status,
      reason: status === 'True' && type === 'Available' ? undefined : reason,
      message: type === 'Available' ? undefined : message && shorten(message, MAX_REPORTED_MESSAGE),
    }));
}

function timeoutOf({ conditions }: Report): Verdict | undefined {
  return conditions?.find(({ type, reason }) => type === 'Progressing' && reason === TIMED_OUT);
}

function isAvailable(spec: Spec, { report, item }: Group<Report>): boolean {
  if (!report?.observedGeneration) return false;
  const own = findCondition(report.conditions, 'Available');
  if (own) return own.status === 'True';
  const { replicas = 0, availableReplicas = 0, updatedReplicas = 0 } = report;
  if (availableReplicas === 0) return desiredBy(report) === 0 && item.health !== 'Unhealthy';
  // A surge hides how many replicas the group should have, but a rolling update keeps their minimum.
  const maySurge = report.desiredReplicas === undefined && updatedReplicas < replicas;
  return maySurge || availableReplicas >= minimumAvailable(spec, desiredBy(report));
}

function availability(spec: Spec, groups: Group<Report>[], troubles: Trouble[], lack?: Shortfall): Verdict {
  const down = new Set(groups.filter((it) => !isAvailable(spec, it)).map(({ item }) => item.clusterName));
  if (down.size === 0 && !lack)
    return verdict('Available', true, 'MinimumReplicasAvailable', 'available in every group');
  const opening =
    down.size > 0 || !lack ? `not available in ${down.size} of ${groups.length} groups` : lack.message;
  const causes = troubles.filter(({ group }) => down.has(group));
  return verdict('Available', false, 'MinimumReplicasUnavailable', listTroubles(opening, causes));
}

function progress(spec: Spec, late: Trouble[], isRolledOut: boolean): Verdict {
  const type = 'Progressing';
  if (late.length > 0)
    return verdict(type, false, TIMED_OUT, listTroubles('past the progress deadline', late));
  if (spec.paused)
    return { type, status: 'Unknown', reason: 'DeploymentPaused', message: 'the rollout is paused' };
  return isRolledOut
    ? verdict(type, true, 'NewReplicaSetAvailable', 'rolled out in every group')
    : verdict(type, true, 'ReplicaSetUpdated', 'rolling out; GroupsReady says where');
}

/**
 * `kubectl rollout status` compares the sums with spec.replicas, so where each group runs a whole copy it
 * would overlook one that lacks pods. Only the generation can make it wait for that group.
 */
function sumsMislead(spec: Spec, groups: Group<Report>[]): boolean {
  // Recreate stops every old pod first, so there only new ones count.
  const pods = spec.strategy?.type === 'Recreate' ? 'updatedReplicas' : 'replicas';
  const lacksPods = ({ report = {} }: Group<Report>): boolean =>
    (report[pods] ?? 0) < (report.desiredReplicas ?? 0);
  return total(groups, desiredBy) > spec.replicas && groups.some(lacksPods);
}

export const deployment: Hooks = {
  ...replicaHooks,

  InterpretStatus({ object }) {
    const member = read(memberSchema, object, 'object');
    return Object.assign(generationsOf(member), counters.of(member.status), {
      desiredReplicas: member.spec.replicas,
      conditions: reported(member.status?.conditions),
    });
  },

  InterpretHealth({ object }) {
    const member = read(memberSchema, object, 'object');
    const { replicas: desired, paused } = member.spec;
    const { availableReplicas: available = 0, updatedReplicas: updated = 0 } = member.status ?? {};
    return isObserved(member) && isHealthy({ desired, available, updated, heldBack: paused ? desired : 0 });
  },

  AggregateStatus(request, now) {
    const template = read(templateSchema, request.object, 'object');
    const { spec, metadata } = template;
    const groups = groupsOf(request, reportSchema);
    const late = new Set<string>();
    const troubles = troublesOf(groups, (report: Report, item: Item) => {
      const desired = desiredBy(report);
      const timeout = timeoutOf(report);
      if (timeout && isCurrent(report, metadata.generation)) late.add(item.clusterName);
      const failure = report.conditions?.find((it) => it.type === 'ReplicaFailure' && isBad(it));
      return rolloutTrouble(item, report, metadata.generation, {
        desired,
        available: report.availableReplicas ?? 0,
        updated: report.updatedReplicas ?? 0,
        running: report.replicas,
        heldBack: spec.paused ? desired : 0,
        cause: failure ?? timeout ?? report.conditions?.find(isBad),
        hasFailed: (failure ?? timeout) !== undefined,
      });
    });

    const counts = counters.sum(groups);
    const shortfall = unplaced(request.object, spec.replicas, groups, desiredBy);
    const hasTooFew =
      groups.length === 0 || (counts.availableReplicas ?? 0) < minimumAvailable(spec, spec.replicas);
    const verdicts = [
      availability(spec, groups, troubles, hasTooFew ? shortfall : undefined),
      progress(
        spec,
        troubles.filter(({ group }) => late.has(group)),
        troubles.length === 0 && !shortfall,
      ),
      groupsReady(groups.length, troubles, shortfall),
    ];
    const mustWait = late.size === 0 && sumsMislead(spec, groups);
    return setStatus(request.object, {
      ...counts,
      observedGeneration: mustWait
        ? template.status?.observedGeneration
        : observedGenerationOf(template, groups),
      conditions: mergeConditions(template.status?.conditions, verdicts, now, 'lastUpdateTime'),
    });
  },
};
