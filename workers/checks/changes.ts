import { HOW_TO_SAY_NO_CHANGE } from '../../src/agents/text-answer.ts';
import { shouldChangeFiles } from '../../src/jobs/expectations.ts';
import { truncate } from '../../src/jobs/text.ts';
import type { Check } from './check.ts';

/** Fails a job that should change files and has changed none. An agent's word is no evidence. */
export const changes: Check = {
  async run({ spec, profile, isRework }, { answer, diff, flags }) {
    // Landing refuses a change that is only in a submodule, with a more useful message.
    if (!shouldChangeFiles(spec) || isRework || diff.paths.length > 0 || diff.hasSubmoduleEdits) return undefined;
    const mayDecline = spec.changes === 'expected';
    if (mayDecline && answer.no_change_needed) return undefined;

    const ignored = flags.flatMap(({ kind, path }) => (kind === 'ignored_file_written' ? [path] : []));
    const ignoredNotice = ignored.length > 0 ? ` Git ignores ${truncate(ignored.join(', '), 1000)}.` : '';
    const isBuiltIn = (profile.runner ?? 'builtin') === 'builtin';
    const howToDecline = isBuiltIn
      ? 'If the files are right as they are, call no_change_needed.'
      : HOW_TO_SAY_NO_CHANGE;
    return {
      reason: 'no_changes',
      message: `The agent ended without changing a file.${ignoredNotice} It said:\n${truncate(answer.text, 2000)}`,
      feedback:
        `You changed no file, and the task needs a change.${ignoredNotice} ${mayDecline ? howToDecline : ''}`.trimEnd(),
    };
  },
};
