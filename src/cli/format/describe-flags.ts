import { counted } from '../../client/format.ts';
import { formatFlag, nameOf } from '../../client/summaries.ts';
import type { Job } from '../../jobs/job.ts';

/** Lists jobs, each with up to `maxFlags` of its flags. */
export const describeFlaggedJobs = (jobs: Job[], maxFlags = Infinity): string[] =>
  jobs.flatMap((job) => {
    const flags = job.result?.flags ?? [];
    return [
      nameOf(job),
      ...flags.slice(0, maxFlags).map((flag) => `  ${formatFlag(flag)}`),
      ...(flags.length > maxFlags ? [`  and ${counted(flags.length - maxFlags, 'more flag')}`] : []),
    ];
  });
