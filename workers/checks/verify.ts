import { runJobCommand } from '../../src/agents/job-command.ts';
import { markChanged } from '../../src/agents/mark-changed.ts';
import type { Check } from './check.ts';

const CLEAN_NOTICE =
  'The command ran with only your changes that will land and what setup made. Your changes to ignored files, and to the files that setup made, were not there.';

/** Runs the job's `verify` command, in the workspace that `verify_in` asks for. */
export const verify: Check = {
  phase: 'verify',

  async run({ spec, journal, lazyWorkspace, save, signal }, { snapshot, diff }) {
    if (!spec.verify || (snapshot && journal.pipeline.verified === snapshot.id)) return undefined;
    const isClean = spec.verify_in === 'clean';
    const { workspace, shell, setupFailure } = isClean
      ? await lazyWorkspace.openClean()
      : { ...(await lazyWorkspace.open()), setupFailure: undefined };
    if (isClean) await markChanged({ workspace, shell }, diff.paths, signal);

    const failure = setupFailure ?? (await runJobCommand(spec, 'verify', shell, signal));
    if (!failure) {
      if (spec.review && snapshot) await save({ pipeline: { verified: snapshot.id } });
      return undefined;
    }
    const message = [failure, ...(await workspace.unmetRequirements())].join('\n\n');
    return { reason: 'verify_failed', message, feedback: isClean ? `${failure}\n\n${CLEAN_NOTICE}` : failure };
  },
};
