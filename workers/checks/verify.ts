import { runJobCommand } from '../../src/agents/job-command.ts';
import { markChanged } from '../../src/agents/mark-changed.ts';
import { truncate } from '../../src/jobs/text.ts';
import type { Check } from './check.ts';

/** Every job that passes keeps this much in Redis until it expires. It is enough for a test runner's summary. */
const MAX_OUTPUT_LENGTH = 1000;

const CLEAN_NOTICE =
  'The command ran with only your changes that will land and what setup made. Your changes to ignored files, and to the files that setup made, were not there.';

/** Runs the job's `verify` command, in the workspace that `verify_in` asks for. */
export const verify: Check = {
  phase: 'verify',

  async run({ spec, journal, lazyWorkspace, save, redact, signal }, { snapshot, diff }) {
    if (!spec.verify) return undefined;
    const { pipeline } = journal;
    if (snapshot && pipeline.verified === snapshot.id) return { adds: { verify_output: pipeline.verify_output } };
    const isClean = spec.verify_in === 'clean';
    const { workspace, shell, setupFailure } = isClean
      ? await lazyWorkspace.openClean()
      : { ...(await lazyWorkspace.open()), setupFailure: undefined };
    if (isClean) await markChanged({ workspace, shell }, diff.paths, signal);

    const { failure, output } = setupFailure
      ? { failure: setupFailure, output: '' }
      : await runJobCommand(spec, 'verify', shell, signal);
    if (!failure) {
      const verify_output = truncate(redact(output).trim(), MAX_OUTPUT_LENGTH) || undefined;
      if (spec.review && snapshot)
        await save({ pipeline: { verified: snapshot.id, verify_output: verify_output ?? null } });
      return { adds: { verify_output } };
    }
    const message = [failure, ...(await workspace.unmetRequirements())].join('\n\n');
    return { reason: 'verify_failed', message, feedback: isClean ? `${failure}\n\n${CLEAN_NOTICE}` : failure };
  },
};
