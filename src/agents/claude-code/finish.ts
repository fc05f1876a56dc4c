import type { Redact } from '../../config/secrets.ts';
import { clip } from '../../jobs/text.ts';
import type { Session } from '../runner.ts';
import type { Cli, Ending } from './cli.ts';
import { answerOf, deniedWrites } from './judge.ts';
import type { Recorder } from './recorder.ts';

/** Saves a run that has finished, with its answer. One that has not fails the attempt, and its last checkpoint stands. */
export async function finish(
  session: Session,
  recorder: Recorder,
  cli: Cli,
  ending: Ending,
  redact: Redact,
): Promise<void> {
  const blanked = JSON.parse(
    redact(JSON.stringify({ result: ending.result, stderr: ending.stderr })),
  ) as Partial<Ending>;
  const told = { ...ending, ...blanked };
  const checkpoint = await recorder.atEnd(cli.file, await answerOf(session, told));
  const denied = clip((await deniedWrites(session, told)).join(', '), 2000);
  if (!denied) return session.save(checkpoint);

  const message = `Claude Code's own permissions denied this, and it was left undone: ${denied}. Use the built-in runner for such paths.`;
  await session.save({
    ...checkpoint,
    note: `This was denied, and is still undone: ${denied}. Finish the task if you can, and say what is left.`,
    verdict: { reason: 'blocked', message },
  });
}
