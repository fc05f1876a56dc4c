import { createHash } from 'node:crypto';
import { AttemptOver } from '../jobs/outcome.ts';
import type { StoreContext } from './context.ts';
import { key } from './keys.ts';
import type { Claim } from './tickets.ts';

interface Branch {
  repo: string;
  branch: string;
}

export interface Landing {
  commit: string;
  files: string[];
  /** The job's result, so that whoever goes on with it need not ask the agent again. */
  text: string;
}

export interface PendingLanding extends Landing {
  jobId: string;
  data: Buffer;
}

/** The records that stand in for a fence on git. See lua/jobs/propose-landing.lua. */
export interface Landings {
  /** Whether the job has landed, and what is being pushed to its branch, by any job. */
  status(jobId: string, branch: Branch): Promise<{ landed?: Landing; pending?: PendingLanding }>;
  /** Does nothing if another landing is pending. Throws `AttemptOver` if the attempt has lost the job. */
  propose(claim: Claim, branch: Branch, landing: Landing, data: Buffer): Promise<void>;
  close(branch: Branch, commit: string, landed: boolean): Promise<void>;
}

const digestOf = ({ repo, branch }: Branch): string => createHash('sha256').update(`${repo}\0${branch}`).digest('hex');

export function createLandings({ redis, run }: StoreContext): Landings {
  return {
    async status(jobId, branch) {
      // In this order: a landing that closes between the two reads is seen twice, and never missed.
      const [[owner, landing, data], landed] = await Promise.all([
        redis.hmgetBuffer(key('landing', digestOf(branch)), 'job_id', 'landing', 'data'),
        redis.hget(key('job', jobId), 'landed'),
      ]);
      if (landed) return { landed: JSON.parse(landed) as Landing };
      if (!owner || !landing || !data) return {};
      return { pending: { ...(JSON.parse(landing.toString()) as Landing), jobId: owner.toString(), data } };
    },

    async propose({ id, fence }, branch, landing, data) {
      const args = { id, fence, branch: digestOf(branch), commit: landing.commit, landing: JSON.stringify(landing) };
      if ((await run('jobs/propose-landing', args, data)) === 'revoked') throw new AttemptOver({ kind: 'revoked' });
    },

    async close(branch, commit, landed) {
      await run('jobs/close-landing', { branch: digestOf(branch), commit, landed });
    },
  };
}
