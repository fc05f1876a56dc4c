import type { Reason } from './states.ts';

/**
 * For each failure reason, the most likely fix, and whether it needs a human, so that an unattended retry would waste
 * money. The API returns `hint` as the field `mend`.
 */
export const REMEDIES: Record<Reason, { hint: string; needsHuman: boolean }> = {
  provider_error: {
    needsHuman: false,
    hint: 'Retry when the provider has recovered. `sluice doctor` tests the provider.',
  },
  timeout: {
    needsHuman: false,
    hint: 'Retry: the job resumes from its last turn. Raise timeout_seconds if one step is that slow.',
  },
  runner_failed: { needsHuman: false, hint: 'Look in the worker’s log for the cause, then retry.' },
  setup_failed: {
    needsHuman: false,
    hint: 'Check the repository and the `setup` command. Retry, with a different `setup` if necessary.',
  },
  no_changes: {
    needsHuman: false,
    hint: 'Read the agent’s answer. Retry with a message that says what to change, or with `changes` set to optional.',
  },
  flagged: {
    needsHuman: false,
    hint: 'Read the flags and the diff. Retry with a message, or with fewer `reject_flags` if the change is right.',
  },
  invalid_output: {
    needsHuman: false,
    hint: 'Check that the task can give what `output_schema` asks for. Retry with a message, or with another schema.',
  },
  review_rejected: {
    needsHuman: false,
    hint: 'Read the reviewer’s reason and the diff. Retry with a message, or with `review` set to false if the work is right.',
  },
  verify_failed: {
    needsHuman: false,
    hint: 'Read the output and the diff. Retry with a message that says what to fix.',
  },
  merge_conflict: {
    needsHuman: false,
    hint: 'Retry: the conflict is marked in the job’s workspace. Set `scope` to prevent conflicts.',
  },
  landing_failed: {
    needsHuman: false,
    hint: 'Check that the branch is not checked out and that no hook rejects the push, then retry.',
  },
  crash_loop: { needsHuman: false, hint: 'Look for a command that exhausts the worker’s memory, then retry.' },
  max_turns: { needsHuman: false, hint: 'Retry to give the job another max_turns turns, or split the task.' },
  budget_exceeded: { needsHuman: true, hint: 'Raise the job’s or the batch’s budget, then retry.' },
  loop_detected: {
    needsHuman: true,
    hint: 'Read the transcript. Retry with a message that suggests another approach.',
  },
  blocked: {
    needsHuman: true,
    hint: 'Read why the agent gave up. Retry with a message that answers it, or add smaller jobs and skip this one.',
  },
  refused: { needsHuman: true, hint: 'Retry from `files` with a reworded prompt, or with another model.' },
  invalid_request: {
    needsHuman: true,
    hint: 'Check the model’s name, max_output_tokens, effort, temperature and service_tier. Retry with them corrected.',
  },
  context_overflow: {
    needsHuman: true,
    hint: 'Retry from `files` with a shorter prompt, or with a model that has a larger context window.',
  },
  scope_violation: {
    needsHuman: true,
    hint: 'Retry with a wider `scope`, or have git ignore what the build writes.',
  },
  checkpoint_too_large: {
    needsHuman: true,
    hint: 'Have git ignore the large files, or raise max_snapshot_megabytes, then retry.',
  },
  reverted: {
    needsHuman: true,
    hint: 'Retry with a message that says what to change, so that the job lands again, or skip the job.',
  },
};
