import { createHash } from 'node:crypto';
import type { UpdatePlan } from '../../jobs/batch-update.ts';
import type { Batch } from '../../jobs/job.ts';
import { routesIn } from '../../jobs/routes.ts';
import { type BatchInput, type BatchSpec, batchSpecSchema, type JobSpec } from '../../jobs/submission.ts';
import { sortKeys } from '../../jobs/text.ts';
import type { BatchUpdate } from '../../store/jobs/batch-updates.ts';
import type { BatchMembers } from '../../store/jobs/batches.ts';
import type { PlanningContext } from '../context.ts';
import { planJobsOf, roundsOf } from '../plan-batch.ts';
import { changedFields, isEqual } from './changed-fields.ts';
import { type JobSteps, planJobSteps } from './job-steps.ts';
import { requireSameTarget, withPinnedBases, withTargetOf } from './keep-target.ts';
import { matchJobs } from './match-jobs.ts';

const BATCH_FIELDS = Object.keys(batchSpecSchema.shape) as (keyof BatchSpec)[];
const LIMIT_FIELDS = ['max_concurrent', 'budget_usd', 'budget_tokens'] as const;
/** The job that runs `final_verify` calls no model, so its other fields cannot change its result. */
const FINAL_VERIFY_FIELDS = /^(verify|setup|env)/;

/** Compares a batch with a new request for the whole of it. Throws `ValidationError`. */
export async function planUpdate(
  context: PlanningContext,
  batch: Batch,
  current: BatchMembers,
  request: BatchInput,
): Promise<{ update: BatchUpdate; plan: UpdatePlan }> {
  const input = withTargetOf(batch.id, current.spec, request);
  const members = await current.jobs();
  // A limit that the request has not changed since last time stays as it is, because a PATCH may have set it.
  const changedLimits = LIMIT_FIELDS.filter((field) => input[field] !== current.spec[field]);
  const budget_usd = changedLimits.includes('budget_usd') ? input.budget_usd : batch.budget_usd;

  const pinned = { ...context, workspaces: withPinnedBases(context.workspaces, members, batch) };
  const planned = await planJobsOf(pinned, batch.id, { ...input, budget_usd });
  const spec = { ...planned.spec, budget_usd: input.budget_usd, branch: planned.spec.branch ?? current.spec.branch };
  const specs = planned.jobs.newJobs.map((job) => job.spec);

  const matches = matchJobs(specs, members);
  for (const [position, member] of matches.entries()) {
    const path = position < (input.jobs?.length ?? 0) ? ['jobs', position] : ['for_each'];
    if (member) requireSameTarget(member, specs[position] as JobSpec, path);
  }
  const { steps, changes, unchanged, keptWithoutStep, isReordered, digest } = await planJobSteps(
    planned.jobs,
    matches,
    members,
  );
  const batchFields = BATCH_FIELDS.filter((field) => !isEqual(current.spec[field], spec[field]));
  const { added, changed, requeued, skipped } = changes;
  const running = members.flatMap((member) => (member.state === 'running' ? member.spec : []));

  const update = {
    input,
    spec,
    limits: Object.fromEntries(changedLimits.map((field) => [field, input[field] ?? null])),
    routes: routesIn([...specs, ...running]),
    steps,
    size: specs.length,
    kept: keptWithoutStep,
    isRepeat: [added, changed, requeued, skipped, batchFields].every((list) => list.length === 0),
    chainLength: spec.canary && roundsOf(planned.jobs).chain.length,
    finalVerifyJob: finalVerifyChange(await current.finalVerifyJob(), planned.finalVerifyJob),
  };
  const warnings = [...planned.jobs.warnings, ...warningsFor(changes, batchFields, spec)];
  const plan: UpdatePlan = {
    dry_run: true,
    ...changes,
    unchanged,
    is_reordered: isReordered,
    batch_fields: batchFields,
    warnings,
    digest: createHash('sha256')
      .update(JSON.stringify([current.revision, spec, digest], sortKeys))
      .digest('base64url'),
  };
  return { update, plan };
}

function finalVerifyChange(old: JobSpec | undefined, job: JobSpec | undefined): BatchUpdate['finalVerifyJob'] {
  if (!job) return old && null;
  return !old || changedFields(old, job).some((field) => FINAL_VERIFY_FIELDS.test(field)) ? job : undefined;
}

function warningsFor({ added, kept }: JobSteps['changes'], batchFields: string[], spec: BatchSpec): string[] {
  const removed = ([...LIMIT_FIELDS, 'final_verify'] as const).filter(
    (field) => batchFields.includes(field) && spec[field] === undefined,
  );
  const count = (state: string, isListed: boolean): number =>
    kept.filter((job) => job.state === state && job.fields.length > 0 === isListed).length;
  const [running, dead, landed] = [count('running', true), count('dead', false), count('succeeded', false)];
  return [
    ...removed.map((field) => `\`${field}\` is no longer given, so the update removes it.`),
    running > 0 && `Running jobs keep their old fields (${running}). If one of them dies, apply the update again.`,
    dead > 0 &&
      `Dead jobs that are no longer listed stay dead (${dead}), so the batch cannot succeed. Skip each of them, or list it again.`,
    landed > 0 &&
      added.length > 0 &&
      `Some jobs that have succeeded are no longer listed (${landed}), and others are new (${added.length}). A job whose key was renamed runs again.`,
  ].filter((warning) => warning !== false);
}
