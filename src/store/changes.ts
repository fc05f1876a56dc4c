import type { Logger } from 'pino';
import { isOutage } from './connection.ts';
import type { LuaList, RunScript } from './scripts.ts';
import type { Ticket, Tickets } from './tickets.ts';

/** What every script that moves jobs adds to its answer. See lua/lib/conclude.lua. */
export interface Concluded {
  issued?: LuaList<Ticket>;
  voided?: LuaList<Ticket>;
  more?: boolean;
}

/** Passes a script's tickets on to BullMQ, and sees through all that it set in motion. It never fails: chores mop up. */
export type FollowUp = (concluded: Concluded) => Promise<void>;

export function createFollowUp(run: RunScript, tickets: Tickets, log: Logger): FollowUp {
  return async (concluded) => {
    try {
      for (let step = concluded; ; step = await run<Concluded>('jobs/go-on', {})) {
        await Promise.all([tickets.issue(step.issued ?? []), tickets.withdraw(step.voided ?? [])]);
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
    const answer = await run<Result & Concluded>(name, args, ...blobs);
    await followUp(answer);
    return answer;
  };
}
