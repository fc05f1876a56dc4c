import { hash } from 'node:crypto';
import { reviewMessage, type Submission, splitPatch } from '../../src/agents/reviewer/prompt.ts';
import { Reviewer } from '../../src/agents/reviewer/reviewer.ts';
import type { RunnerContext } from '../../src/agents/runner.ts';
import { dataOf } from '../../src/agents/text-answer.ts';
import type { Review } from '../../src/jobs/job.ts';
import { AttemptEnded, fail } from '../../src/jobs/outcome.ts';
import type { Reason } from '../../src/jobs/states.ts';
import type { Check, CheckFailure } from './check.ts';
import type { ProposedChange } from './proposed-change.ts';

/** A longer part would be read less carefully, even by a model whose context holds it. */
const MAX_PART_LENGTH = 200_000;
/** Each part is a paid conversation. Nobody could review a longer diff either. */
const MAX_PARTS = 10;
/** At three characters a token, a part takes a third of the context. The rest is for the task and for reading files. */
const PART_LENGTH_PER_CONTEXT_TOKEN = 1;

/** A reviewer that fails in one of these ways is started afresh by the next attempt. */
const NO_VERDICT: Reason[] = ['max_turns', 'loop_detected', 'refused', 'context_overflow'];

/** Has a second conversation approve the work. A long diff is reviewed in parts, and each part must be approved. */
export const review: Check = {
  async run(context, change) {
    const { spec, isRework, lazyWorkspace, redact } = context;
    if (!spec.review || (isRework && change.diff.paths.length === 0)) return undefined;
    const reviewer = new Reviewer(context);
    const partLength = Math.min(MAX_PART_LENGTH, (reviewer.contextTokens ?? Infinity) * PART_LENGTH_PER_CONTEXT_TOKEN);
    // `verify` may have opened another workspace, and a diff can be read only in its own.
    const patch = await (await lazyWorkspace.diff()).patch(partLength * MAX_PARTS);
    if (patch === undefined) return tooLarge(partLength * MAX_PARTS);

    if (spec.verify) await lazyWorkspace.discardUnsaved();
    const parts = splitPatch(redact(patch), partLength);
    const messages = parts.map((_, i) => reviewMessage(submissionOf(context, change), parts, i));
    const verdict = await reviewParts(context, reviewer, messages, change.snapshot?.id);
    if (typeof verdict === 'string') {
      await context.save({ pipeline: { review: null } });
      return { reason: 'review_rejected', message: `The reviewer gave no verdict. ${verdict}`, feedback: undefined };
    }
    if (verdict.approved) return { adds: { review: verdict } };
    const message = `The reviewer rejected the work:\n${verdict.reason}`;
    return { reason: 'review_rejected', message, feedback: message };
  },
};

const tooLarge = (maxBytes: number): CheckFailure => ({
  reason: 'review_rejected',
  message: `The diff is too large to review: it has over ${maxBytes} bytes. Split the job, or retry it with \`review\` set to false.`,
  feedback: `The diff is too large to review: it has over ${maxBytes} bytes. Remove generated files, and any change that the task does not need.`,
});

/** The author's final text is shown only if it is the job's whole work, as in a job that answers a question. */
function submissionOf({ spec, isRework }: RunnerContext, { answer, diff, flags }: ProposedChange): Submission {
  const isOnlyText = diff.paths.length === 0 && !flags.some(({ kind }) => kind === 'no_changes');
  const result = spec.output_schema ? JSON.stringify(dataOf(answer)) : isOnlyText ? answer.text : undefined;
  return { spec, isRework, flags, result };
}

/**
 * Returns the verdict, or else why there is none. The saved review is resumed if it is of the same work, so an author
 * that changes nothing after a rejection gets that rejection again, and not a second chance of a lucky approval.
 */
async function reviewParts(
  { journal, save }: RunnerContext,
  reviewer: Reviewer,
  messages: string[],
  snapshotId: string | undefined,
): Promise<Review | string> {
  const digest = hash('sha256', JSON.stringify([reviewer.model, snapshotId, messages]));
  const startPart = async (approved_parts: number) => {
    const state = { digest, approved_parts, starts_at: journal.length };
    await save({ pipeline: { review: state } });
    return state;
  };

  let state = journal.pipeline.review?.digest === digest ? journal.pipeline.review : await startPart(0);
  for (;;) {
    const verdict = await reviewer
      .review(messages[state.approved_parts] ?? '', state.starts_at)
      .then((given) => given ?? 'It did not call submit_review.', explainFailure);
    if (typeof verdict === 'string' || !verdict.approved || state.approved_parts + 1 === messages.length)
      return verdict;
    state = await startPart(state.approved_parts + 1);
  }
}

function explainFailure(error: unknown): string {
  if (!(error instanceof AttemptEnded) || error.outcome.kind !== 'failed') throw error;
  const { reason, message } = error.outcome;
  return NO_VERDICT.includes(reason) ? `It ended with ${reason}.` : fail(reason, `The review failed. ${message}`);
}
