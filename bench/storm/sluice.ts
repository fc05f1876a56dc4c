import { withRig } from '../rig.ts';
import { AT_ONCE, type Contender } from './contender.ts';

/** The built daemon, with `provider` in its provider's table and nothing else tuned. */
export const sluice =
  (workers: number, provider: object): Contender =>
  ({ simulator, prompts, timeoutMs, signal }) =>
    withRig(simulator, { workers, maxConcurrent: AT_ONCE, provider, signal }, async (rig) => {
      const { id } = await rig.run({ jobs: prompts.map((prompt) => ({ prompt })) }, timeoutMs);
      const jobs = await rig.jobsOf(id);
      return { attemptsSpent: jobs.reduce((sum, job) => sum + job.failed_attempts, 0) };
    });
