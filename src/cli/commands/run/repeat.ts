// The steps that repeat a `sluice run` with the same file and options.
import { CANARY_SIZE, type RunArguments, type Step, step } from '../../../client/next-steps/steps.ts';
import type { UpdatePlan } from '../../../jobs/batch-update.ts';
import type { Plan } from '../../../jobs/plan.ts';
import type { RunOptions } from './run.ts';

/** Returns the arguments that define the batch, without those that only choose what is printed. */
export function argumentsOf(file: string | undefined, options: RunOptions): RunArguments {
  const { dryRun: _dryRun, all: _all, detach: _detach, json: _json, ...flags } = options;
  return { files: file === undefined ? [] : [file.replace(/^-(?=.)/, './-')], flags };
}

/** An update without a canary runs every job that is left, even if the batch is paused after one. */
function stepsAfterUpdatePlan(plan: UpdatePlan, run: RunArguments, canary: number | undefined): Step[] {
  if (canary) return [step.run('Apply it, and run its canary', run)];
  const affected = plan.added.length + plan.changed.length + plan.requeued.length;
  if (affected <= CANARY_SIZE || run.flags.canary === false) return [step.run('Apply the update', run)];
  return [
    step.run('Apply it, and try a few jobs first', run, { canary: CANARY_SIZE }),
    step.run('Or apply it, and run them all', run),
  ];
}

/** `canary` is the batch's, whether the file or a flag gave it. */
export function stepsAfterDryRun(plan: Plan | UpdatePlan, run: RunArguments, canary: number | undefined): Step[] {
  if (!('jobs' in plan)) return stepsAfterUpdatePlan(plan, run, canary);
  if (canary) return [step.run('Run its canary', run)];
  if (plan.jobs.length <= CANARY_SIZE || run.flags.canary === false) return [step.run('Run it', run)];
  return [step.run('Try a few jobs first', run, { canary: CANARY_SIZE }), step.run('Or run them all', run)];
}
