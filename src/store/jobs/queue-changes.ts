import type { Logger } from 'pino';
import { isOutage } from '../connection.ts';
import type { LuaList, RunScript } from '../scripts.ts';
import type { JobQueue, QueueEntry } from './queue.ts';

/** What every script that moves jobs adds to its answer. See lua/lib/conclude.lua. */
export interface QueueChanges {
  issued?: LuaList<QueueEntry>;
  voided?: LuaList<QueueEntry>;
  more?: boolean;
}

/** Passes a script's tickets on to BullMQ, and sees through all that it set in motion. It never fails: chores mop up. */
export type FollowUp = (concluded: QueueChanges) => Promise<void>;

export function createFollowUp(run: RunScript, queue: JobQueue, log: Logger): FollowUp {
  return async (concluded) => {
    try {
      for (let step = concluded; ; step = await run<QueueChanges>('jobs/go-on', {})) {
        await Promise.all([queue.add(step.issued ?? []), queue.remove(step.voided ?? [])]);
        if (!step.more) return;
      }
    } catch (err) {
      if (!isOutage(err)) log.error({ err }, 'Could not follow up a change');
    }
  };
}

/** Runs scripts that move jobs, and follows each up. */
export function following(run: RunScript, followUp: FollowUp): RunScript {
  return async <Result>(name: string, args: object, ...blobs: (string | Buffer)[]): Promise<Result> => {
    const answer = await run<Result & QueueChanges>(name, args, ...blobs);
    await followUp(answer);
    return answer;
  };
}
