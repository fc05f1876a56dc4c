import { runJobCommand } from '../../src/agents/job-command.ts';
import type { Check } from './check.ts';

/** Runs the job's `verify` command in its workspace. */
export const verify: Check = {
  phase: 'verify',

  async run({ spec, lazyWorkspace, signal }) {
    if (!spec.verify) return undefined;
    const { workspace, shell } = await lazyWorkspace.open();
    const failure = await runJobCommand(spec, 'verify', shell, signal);
    if (!failure) return undefined;
    const message = [failure, ...(await workspace.unmetRequirements())].join('\n\n');
    return { reason: 'verify_failed', message, feedback: failure };
  },
};
