import { hash } from 'node:crypto';
import type { Job } from '../jobs/job.ts';
import { isRejection } from '../jobs/rejections.ts';
import { categoryOf } from '../jobs/result-counts.ts';
import type { ReviewGroup, ReviewRow } from '../jobs/review-row.ts';

const PROMPT_START_LENGTH = 120;
/** A client keeps a digest for each result that was seen, so it is short. These 48 bits are ample for that. */
const DIGEST_LENGTH = 8;

function groupOf({ state, repo, commits, result, errors, last_error }: Job): ReviewGroup | null {
  if (state === 'dead' && last_error) {
    if (commits || isRejection(last_error)) return 'rejected';
    return last_error.reason === 'reverted' ? 'reverted' : null;
  }
  if (!result) return null;
  const category = categoryOf(result);
  if (category === 'flagged') return 'flagged';
  // A job without a repository may only have been asked a question. If it was meant to write, it has a flag.
  if (result.files.length === 0 && (repo || result.flags?.length)) return 'unchanged';
  if (errors.some(isRejection)) return 'corrected';
  return category === 'unchecked' ? 'unchecked' : 'clean';
}

export function reviewRowOf(job: Job): ReviewRow {
  const { id, key, prompt, state, result, rejected_work, errors, last_error, ended_at } = job;
  return {
    id,
    name: key ?? prompt.slice(0, PROMPT_START_LENGTH).toWellFormed(),
    state,
    group: groupOf(job),
    flags: [...new Set((result ?? rejected_work)?.flags?.map(({ kind }) => kind))],
    reason: (state === 'dead' ? last_error : result && errors.findLast(isRejection))?.reason ?? null,
    digest: hash('sha256', JSON.stringify([id, ended_at, result?.commit]), 'base64url').slice(0, DIGEST_LENGTH),
  };
}
