import type { Batch, Job } from '../../../jobs/job.ts';
import { promptTokens } from '../../../jobs/usage.ts';
import { shellWord } from '../../../redis-server/errors.ts';
import type { Simulator } from '../../../simulator/types.ts';

export interface DemoResult {
  batch: Batch;
  jobs: Job[];
  repo: string;
  simulator: Simulator;
  seconds: number;
}

/** The call counts come from the simulator's ledger, so they do not depend on Sluice's own accounting. */
export function summarize({ batch, jobs, repo, simulator, seconds }: DemoResult): string {
  const { served, throttled, faulted, paidTwice } = simulator.ledger();
  const cutOff = simulator.calls.filter(({ outcome }) => outcome === 'abandoned').length;
  const commits = jobs.filter(({ result }) => result?.commit).length;
  const attempts = jobs.reduce((sum, job) => sum + job.failed_attempts, 0);
  const tokens = (promptTokens(batch.usage) + batch.usage.output_tokens).toLocaleString('en');
  const headline =
    batch.state === 'succeeded' ? 'The batch succeeded' : `The batch did not succeed (it is ${batch.state})`;

  return [
    '',
    `${headline}: ${batch.counts.succeeded} of ${jobs.length} jobs verified and landed in ${Math.round(seconds)} s.`,
    ...(batch.last_error ? [`Its last error (${batch.last_error.reason}): ${batch.last_error.message}`] : []),
    '',
    `  Branch:            ${batch.branch}, ${commits} commits`,
    `  Repository:        ${repo}`,
    `  Bill:              $${batch.usage.cost_usd?.toFixed(2)} of simulated money, for ${tokens} tokens`,
    `  Attempts spent:    ${attempts}`,
    '',
    "From the simulator's ledger:",
    `  Calls:             ${served} served, ${throttled + faulted} refused, ${cutOff} cut off in flight`,
    `  Turns paid twice:  ${paidTwice}`,
    '',
    'The repository is kept, so that you can inspect it. Delete it when you are done:',
    `  git -C ${shellWord(repo)} log -p main..${batch.branch}`,
  ].join('\n');
}
