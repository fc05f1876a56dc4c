import { newId } from '../jobs/ids.ts';
import type { Batch } from '../jobs/job.ts';
import { type Rounds, simulateRounds } from '../jobs/plan.ts';
import type { BatchInput, BatchSpec, JobInput, JobSources, JobSpec } from '../jobs/submission.ts';
import type { BatchMembers } from '../store/jobs/batches.ts';
import type { NewJob, OrderedJobs } from '../store/jobs/new-jobs.ts';
import type { CanaryPlan } from '../store/jobs/submissions.ts';
import { selectionOf } from './base-status.ts';
import { BatchPlanner, type PlannedJobs } from './batch-planner.ts';
import { sampleCanary } from './canary-sample.ts';
import type { PlanningContext } from './context.ts';
import { Planner } from './planner.ts';
import { warningsOf } from './warnings/warnings.ts';

export interface PlannedBatch {
  id: string;
  input: BatchInput;
  spec: BatchSpec;
  jobs: PlannedJobs;
  finalVerifyJob: JobSpec | undefined;
  canary?: CanaryPlan;
}

const newPlanner = async ({ config, store, workspaces }: PlanningContext): Promise<Planner> =>
  new Planner(config, workspaces, (await store.limits.read())?.inForce.daily_budget_usd !== undefined);

/** Plans more jobs for an existing batch, with that batch's defaults. Throws `ValidationError`. */
export async function planAddedJobs(
  context: PlanningContext,
  { id, name, branch, ...rest }: Batch,
  members: BatchMembers,
  input: JobSources,
): Promise<PlannedJobs> {
  const spec = { ...rest, name: name ?? undefined, branch: branch ?? undefined };
  const planner = await newPlanner(context);
  const planned = await new BatchPlanner(planner, id, spec, context.selectorCommands).plan(input, members.stagesOf);
  return withWarnings(planner, { defaults: spec.defaults, ...input }, planned);
}

/** Plans a job that is not part of a batch. Throws `ValidationError`. */
export async function planJob(context: PlanningContext, input: JobInput): Promise<PlannedJobs & { newJobs: [NewJob] }> {
  const planner = await newPlanner(context);
  const job = await planner.job(input);
  return { newJobs: [job], order: [0], warnings: await warningsOf(planner, { jobs: [input] }, [job.spec]) };
}

async function withWarnings(planner: Planner, input: BatchInput, planned: PlannedJobs): Promise<PlannedJobs> {
  const specs = planned.newJobs.map(({ spec }) => spec);
  return { ...planned, warnings: [...planned.warnings, ...(await warningsOf(planner, input, specs))] };
}

/** Plans a new batch, ready to be stored. Throws `ValidationError`. */
export async function planBatch(context: PlanningContext, input: BatchInput): Promise<PlannedBatch> {
  const planned = await planJobsOf(context, newId('batch'), input);
  if (!input.canary) return planned;
  const { firstRound, chain } = roundsOf(planned.jobs);
  const { order, weights } = await sampleCanary(context.workspaces, planned.jobs, firstRound, input.canary);
  return { ...planned, jobs: { ...planned.jobs, order }, canary: { weights, chainLength: chain.length } };
}

export const roundsOf = ({ newJobs, order }: OrderedJobs): Rounds =>
  simulateRounds(
    newJobs.map(({ spec }) => spec),
    order,
  );

/** Plans the whole of a batch, whether it is new or is being updated. Throws `ValidationError`. */
export async function planJobsOf(context: PlanningContext, id: string, input: BatchInput): Promise<PlannedBatch> {
  const { jobs, for_each, ...spec } = input;
  const jobPlanner = await newPlanner(context);
  const planner = new BatchPlanner(jobPlanner, id, spec, context.selectorCommands);
  const planned = await withWarnings(jobPlanner, input, await planner.plan({ jobs, for_each }));
  const branch = planner.branchOf(planned);
  return {
    id,
    input,
    spec: { ...spec, branch, selection: selectionOf(input, planned.newJobs, branch) },
    jobs: planned,
    finalVerifyJob: await planner.finalVerifyJobFor(planned),
  };
}
