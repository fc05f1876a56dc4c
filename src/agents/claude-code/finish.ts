import type { Redact } from '../../config/secrets.ts';
import { truncate } from '../../jobs/text.ts';
import type { RunnerContext } from '../runner.ts';
import type { Cli, Ending } from './cli.ts';
import { answerOf, deniedWrites } from './judge.ts';
import type { Recorder } from './recorder.ts';

/** Saves a run that has finished, with its answer. One that has not fails the attempt, and its last checkpoint stands. */
export async function finish(
  context: RunnerContext,
  recorder: Recorder,
  cli: Cli,
  ending: Ending,
  redact: Redact,
): Promise<void> {
  const blanked = JSON.parse(
    redact(JSON.stringify({ result: ending.result, stderr: ending.stderr })),
  ) as Partial<Ending>;
  const told = { ...ending, ...blanked };
  const checkpoint = await recorder.atEnd(cli.file, await answerOf(context, told));
  const denied = truncate((await deniedWrites(context, told)).join(', '), 2000);
  if (!denied) return context.save(checkpoint);

  const message = `Claude Code's own permissions denied this, and it was left undone: ${denied}. Use the built-in runner for such paths.`;
  await context.save({
    ...checkpoint,
    note: `This was denied, and is still undone: ${denied}. Finish the task if you can, and say what is left.`,
    pendingFailure: { reason: 'blocked', message },
  });
}
