import { CHECKS, type Check, type Report } from '../jobs/report.ts';
import type { Reason } from '../jobs/states.ts';
import type { JobStats } from '../store/views/report.ts';

/** Returns how often each check refused a job's work. */
function failuresOf({ reasons, earlyFailures, rounds }: JobStats): Record<Check, number> {
  const all = [...reasons, ...earlyFailures];
  const count = (wanted: Reason): number => all.filter((reason) => reason === wanted).length;
  // `final_verify` shares its reason with `verify`. Only it and a revert send a job back after it has landed.
  const afterLanding = Math.min(count('verify_failed'), Math.max(0, rounds - count('reverted')));
  return {
    scope: count('scope_violation'),
    changes: count('no_changes'),
    reject_flags: count('flagged'),
    output_schema: count('invalid_output'),
    verify: count('verify_failed') - afterLanding,
    review: count('review_rejected'),
    final_verify: afterLanding,
  };
}

export const noCatches = (): Report['caught'] =>
  Object.fromEntries(CHECKS.map((check) => [check, { failures: 0, jobs: 0, fixed: 0 }])) as Report['caught'];

/** Adds what the checks caught in one job to `caught`. */
export function addCatches(caught: Report['caught'], job: JobStats): void {
  if (job.reasons.length + job.earlyFailures.length === 0) return;
  const failures = failuresOf(job);
  for (const check of CHECKS.filter((name) => failures[name] > 0)) {
    caught[check].failures += failures[check];
    caught[check].jobs += 1;
    if (job.state === 'succeeded') caught[check].fixed += 1;
  }
}
