import { describeFlag } from '../../src/jobs/flags.ts';
import { truncate } from '../../src/jobs/text.ts';
import type { Check } from './check.ts';

/** Fails work that has a flag of one of the job's `reject_flags`. */
export const flags: Check = {
  async run({ spec }, change) {
    const rejected = change.flags.filter(({ kind }) => spec.reject_flags?.includes(kind));
    if (rejected.length === 0) return undefined;
    const list = truncate(rejected.map(describeFlag).join('\n'), 3000);
    return {
      reason: 'flagged',
      message: `The work has flags that reject_flags names:\n${list}`,
      feedback: `This job does not accept the following. Do the task without it.\n${list}`,
    };
  },
};
