import type { Logger } from 'pino';
import { isOutage } from '../connection.ts';
import type { LuaList, RunScript } from '../scripts.ts';
import type { JobQueue, QueueEntry } from './queue.ts';

/** Every script that changes jobs' states adds this to its reply. See lua/lib/jobs/follow-up.lua. */
export interface QueueChanges {
  add?: LuaList<QueueEntry>;
  remove?: LuaList<QueueEntry>;
  /** Whether the reconcile queue has work left. */
  more?: boolean;
}

/**
 * Applies a script's changes to BullMQ, and drains the reconcile queue. It never fails, because the maintenance tasks
 * finish anything that it leaves undone.
 */
export type FollowUp = (changes: QueueChanges) => Promise<void>;

export function createFollowUp(run: RunScript, queue: JobQueue, log: Logger): FollowUp {
  return async (changes) => {
    try {
      for (let step = changes; ; step = await run<QueueChanges>('jobs/reconcile', {})) {
        await Promise.all([queue.add(step.add ?? []), queue.remove(step.remove ?? [])]);
        if (!step.more) return;
      }
    } catch (err) {
      if (!isOutage(err)) log.error({ err }, 'Could not apply the follow-up work of a change');
    }
  };
}

/** Returns a function that runs a script and then follows up its reply. */
export function withFollowUp(run: RunScript, followUp: FollowUp): RunScript {
  return async <Result>(name: string, args: object, ...blobs: (string | Buffer)[]): Promise<Result> => {
    const reply = await run<Result & QueueChanges>(name, args, ...blobs);
    await followUp(reply);
    return reply;
  };
}
