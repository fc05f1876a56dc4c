import type { Reason } from './states.ts';

/** What is most likely to get a dead job through, and whether trying again unattended is worth the money. */
export const REMEDIES: Record<Reason, { mend: string; needsAPerson: boolean }> = {
  provider_error: { needsAPerson: false, mend: 'Retry when the provider is well again. `sluice doctor` tries it.' },
  timeout: {
    needsAPerson: false,
    mend: 'Retry: it goes on from its last turn. Raise timeout_seconds if one step is that slow.',
  },
  runner_failed: { needsAPerson: false, mend: 'Look in the worker’s log for the cause, then retry.' },
  setup_failed: {
    needsAPerson: false,
    mend: 'Check the repository and the `setup` command. Retry, with another `setup` if need be.',
  },
  verify_failed: {
    needsAPerson: false,
    mend: 'Read the output and the diff. Retry with a message that says what to mend.',
  },
  merge_conflict: {
    needsAPerson: false,
    mend: 'Retry: the conflict is in its workspace. Scopes keep such jobs apart.',
  },
  landing_failed: {
    needsAPerson: false,
    mend: 'Check that the branch is not checked out and that no hook refuses it, then retry.',
  },
  crash_loop: { needsAPerson: false, mend: 'Look for a command that exhausts the worker’s memory, then retry.' },
  max_turns: { needsAPerson: false, mend: 'Retry for as many turns again, or split the task.' },
  budget_exceeded: { needsAPerson: true, mend: 'Raise the job’s or the batch’s budget, then retry.' },
  loop_detected: { needsAPerson: true, mend: 'Read the transcript. Retry with a message that shows another way.' },
  blocked: {
    needsAPerson: true,
    mend: 'Read why it gave up. Retry with a message that answers it, or add smaller jobs and skip it.',
  },
  refused: { needsAPerson: true, mend: 'Retry from `files` with a reworded prompt, or with another model.' },
  invalid_request: {
    needsAPerson: true,
    mend: 'Check the model’s name, max_output_tokens, effort, temperature and service_tier. Retry with them corrected.',
  },
  context_overflow: {
    needsAPerson: true,
    mend: 'Retry from `files` with a shorter prompt, or with a model that has a larger window.',
  },
  scope_violation: {
    needsAPerson: true,
    mend: 'Retry with a wider `scope`, or have git ignore what the build writes.',
  },
  checkpoint_too_large: {
    needsAPerson: true,
    mend: 'Have git ignore the large files, or raise max_snapshot_megabytes, then retry.',
  },
  reverted: {
    needsAPerson: true,
    mend: 'Retry it to land it again, with a message that says what to change, or skip it.',
  },
};
