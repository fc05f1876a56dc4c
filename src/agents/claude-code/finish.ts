import type { Redact } from '../../config/secrets.ts';
import { truncate } from '../../jobs/text.ts';
import type { RunnerContext } from '../runner.ts';
import type { SessionCheckpointer } from './checkpointer.ts';
import type { Cli, CliResult } from './cli.ts';
import { deniedWrites, finalTextOf } from './result.ts';

/** Saves a finished run with its final text. An unfinished run fails the attempt, and keeps its last checkpoint. */
export async function saveFinishedRun(
  context: RunnerContext,
  checkpointer: SessionCheckpointer,
  cli: Cli,
  exit: CliResult,
  redact: Redact,
): Promise<void> {
  const redactedFields = JSON.parse(
    redact(JSON.stringify({ result: exit.result, stderr: exit.stderr })),
  ) as Partial<CliResult>;
  const redacted = { ...exit, ...redactedFields };
  const checkpoint = await checkpointer.atEnd(cli.file, await finalTextOf(context, redacted));
  const denied = truncate((await deniedWrites(context, redacted)).join(', '), 2000);
  if (!denied) return context.save(checkpoint);

  const message = `Claude Code's own permission rules denied these changes, so they were not made: ${denied}. Use the built-in runner for such paths.`;
  await context.save({
    ...checkpoint,
    note: `This was denied, and is still undone: ${denied}. Finish the task if you can, and say what is left.`,
    pendingFailure: { reason: 'blocked', message },
  });
}
