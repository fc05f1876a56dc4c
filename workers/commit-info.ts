import { subjectOf } from '../src/jobs/fields/commits.ts';
import { inert } from '../src/jobs/inert-text.ts';
import { truncate } from '../src/jobs/text.ts';
import type { Attempt } from '../src/store/jobs/attempts.ts';
import type { CommitInfo } from '../src/workspace/types.ts';

const MAX_ANSWER_LENGTH = 8000;

/** The message of a job's commit: its `commit_message`, or else a line of its prompt and the agent's `answer`. */
export function commitInfoOf({ id: jobId, spec, round, alreadyLanded }: Attempt, answer: string): CommitInfo {
  if (spec.commit_message !== undefined) {
    const [subject = '', ...body] = spec.commit_message.trim().split(/\r?\n/);
    return { jobId, round, subject, body: body.join('\n'), isBodyTrusted: true };
  }
  const subject = spec.default_subject ?? subjectOf(spec.prompt);
  // A forge acts on the messages of any branch that is pushed to it, or merged.
  const body = inert(truncate(answer, MAX_ANSWER_LENGTH));
  return { jobId, round, subject: alreadyLanded ? `Fix: ${subject}` : subject, body };
}
