import type { RunnerContext } from '../src/agents/runner.ts';
import { hasParagraph } from '../src/jobs/text.ts';

/**
 * Adds the messages of the job's retries to the note of an agent that starts over: the next model of `escalate`, or a
 * command, which has no conversation to resume.
 */
export async function repeatRetryMessages({ journal, profile, save }: RunnerContext): Promise<void> {
  const { note, pipeline, isEmpty } = journal;
  // Without a note, the agent has either heard the messages or finished.
  if (note === undefined || !(isEmpty || profile.runner === 'command')) return;
  const missing = (pipeline.retry_messages ?? []).filter((message) => !hasParagraph(note, message));
  if (missing.length > 0) await save({ note: [note, 'The user has added to the task:', ...missing].join('\n\n') });
}
