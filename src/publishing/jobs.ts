import type { Flag } from '../jobs/flags.ts';
import type { Batch, Job } from '../jobs/job.ts';
import { truncate } from '../jobs/text.ts';
import type { Cost } from '../jobs/usage.ts';
import type { Jobs } from '../store/jobs/jobs.ts';
import { targetOf } from '../workspace/target.ts';
import type { Target } from '../workspace/types.ts';
import { PublishError } from './errors.ts';

/** What publishing needs to know of a job. Long texts are shortened, because a batch may have very many jobs. */
export interface JobSummary extends Pick<Job, 'id' | 'key' | 'state' | 'prompt' | 'instructions' | 'verify'> {
  dependsOn: string[];
  stage: number;
  answer: string;
  flags: Flag[];
  isReviewed: boolean;
  hasCommitMessage: boolean;
  failure: string | undefined;
  /** Includes its subagents. */
  cost: Cost;
  /** True if it has landed on another branch than the batch's. */
  hasLandedElsewhere: boolean;
}

/** The batch's own branch. `base` is the ref that it follows, and `base_commit` is where that was at the last sync. */
export interface ResultTarget extends Target {
  base: string | undefined;
}

const PAGE_SIZE = 200;
const MAX_TEXT_LENGTH = 2000;

async function* jobsOf(jobs: Jobs, { id }: Batch): AsyncGenerator<Job> {
  let after: number | undefined;
  do {
    const { items, next } = await jobs.list({ owner: id }, { limit: PAGE_SIZE, after });
    yield* items;
    after = next;
  } while (after !== undefined);
}

/** Throws `PublishError` if the batch has no branch of its own. */
export async function resultTargetOf(jobs: Jobs, batch: Batch): Promise<ResultTarget> {
  for await (const job of batch.branch ? jobsOf(jobs, batch) : []) {
    const target = targetOf(job);
    if (target?.branch === batch.branch)
      return { ...target, base: job.base, base_commit: batch.sync?.base_commit ?? target.base_commit };
  }
  throw new PublishError(
    `${batch.id} has no result branch: its jobs have no repository, or each names a branch of its own.`,
  );
}

/** Summarises the batch's jobs, by id. */
export async function summariseJobs(jobs: Jobs, batch: Batch, target: Target): Promise<Map<string, JobSummary>> {
  const summaries = new Map<string, JobSummary>();
  for await (const job of jobsOf(jobs, batch)) {
    const { id, key, state, verify, result } = job;
    summaries.set(id, {
      id,
      key,
      state,
      verify,
      prompt: truncate(job.prompt, MAX_TEXT_LENGTH),
      instructions: job.instructions && truncate(job.instructions, MAX_TEXT_LENGTH),
      dependsOn: job.depends_on ?? [],
      stage: job.stage ?? 0,
      answer: truncate(result?.text ?? '', MAX_TEXT_LENGTH),
      flags: result?.flags ?? [],
      isReviewed: result?.review?.approved ?? false,
      hasCommitMessage: job.commit_message !== undefined,
      failure: state === 'dead' ? job.last_error?.reason : undefined,
      cost: job.usage_with_children ?? job.usage,
      hasLandedElsewhere: Boolean(result?.commit) && (job.repo !== target.repo || job.branch !== target.branch),
    });
  }
  return summaries;
}
