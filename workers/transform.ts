import type { RunnerContext } from '../src/agents/runner.ts';
import { describeUndoneChanges } from '../src/agents/scope-violations.ts';
import { truncate } from '../src/jobs/text.ts';

const MAX_OUTPUT_LENGTH = 8000;

/**
 * Runs the job's `transform` once, before its agent has begun. A change that it makes without failing becomes the
 * candidate, which the checks see first. Otherwise the agent is told what happened.
 */
export async function runTransform(context: RunnerContext): Promise<void> {
  const { spec, journal, lazyWorkspace, stopwatch, save, redact, signal } = context;
  const { transform, timeout_seconds: seconds } = spec;
  if (!transform || journal.pipeline.is_transformed || !journal.isEmpty || context.isRework) return;

  const { shell } = await lazyWorkspace.open();
  const { exitCode, timedOut, output, snapshot, undone } = await stopwatch.time('transform', async () => ({
    ...(await shell.run(transform, { timeoutMs: seconds * 1000, signal })),
    ...(await lazyWorkspace.captureChanges()),
  }));
  // A retried job may have files already, and those are not the transform's work.
  const hasChanges = snapshot !== undefined && (await lazyWorkspace.diff()).paths.length > 0;
  const failure = timedOut ? `timed out after ${seconds} s` : exitCode !== 0 && `exited with ${exitCode ?? 'a signal'}`;

  const effect = hasChanges ? 'changed files' : 'changed no file';
  const paragraphs = [
    `The transform command \`${transform}\` ${failure ? `${effect}, and then ${failure}` : effect}.`,
    truncate(output.trim(), MAX_OUTPUT_LENGTH),
    describeUndoneChanges(undone, spec.scope)?.replace(/^Your changes/gm, 'Its changes'),
  ];
  const text = redact(paragraphs.filter(Boolean).join('\n\n')).replaceAll('\0', '');

  if (hasChanges && !failure && !journal.note) {
    const candidate = { answer: { text }, by_transform: true } as const;
    return save({ snapshot, pipeline: { is_transformed: true, candidate } });
  }
  const note = [`${text}\n\nDo the rest of the task.`, journal.note].filter(Boolean).join('\n\n');
  return save({ snapshot, note, pipeline: { is_transformed: true } });
}
