import { shouldChangeFiles } from '../../jobs/expectations.ts';
import { dataIssues } from '../../jobs/fields/output-schema.ts';
import type { Runner, RunnerContext } from '../runner.ts';
import { dataOf, howToSubmitAsText } from '../text-answer.ts';
import { noChangeNeeded } from '../tools/no-change-needed.ts';
import { SUBMIT_RESULT } from '../tools/submit-result.ts';
import { BUILTIN_TOOLS } from '../tools/toolbox.ts';
import { runLoop } from './loop.ts';
import { buildStartEntry } from './prompts.ts';
import { endsWithQuestion } from './reply-text.ts';
import type { Role } from './role.ts';
import { answerToolsOf } from './tool-specs.ts';

const QUESTION_REMINDER =
  'Nobody can answer questions here. Decide for yourself, finish the task, and then give your final answer.';
const CHANGES_REMINDER = 'You have not changed any file, so the task is not done. Make the change with your tools now.';

export const loadBuiltIn: Runner = async (context) => {
  const { journal, spec } = context;
  const saved = await journal.conversation();
  const usesWorkspace = Boolean(spec.repo || spec.setup);
  return {
    needsSetup: usesWorkspace && !journal.pendingFailure && saved.at(-1)?.type !== 'reply',
    run: () => runLoop(context, authorRole(context), saved).finally(() => journal.saved),
  };
};

/** A reminder costs one turn, where a failed check would cost an attempt. */
const authorRole = (context: RunnerContext): Role => ({
  start: () => buildStartEntry(context),
  tools: [...BUILTIN_TOOLS, ...answerToolsOf(context.spec)],

  async remindersFor(answer, offered) {
    const { spec, lazyWorkspace, isRework } = context;
    const reminders: Awaited<ReturnType<Role['remindersFor']>> = [];
    const mayDecline = spec.changes === 'expected' && offered.includes(noChangeNeeded.name);

    if (shouldChangeFiles(spec) && !(mayDecline && answer.no_change_needed)) {
      if (!answer.data && endsWithQuestion(answer.text)) reminders.push({ kind: 'question', text: QUESTION_REMINDER });
      if (!isRework && (await lazyWorkspace.diff()).paths.length === 0) {
        const otherwise = mayDecline ? ` If the files are right as they are, call ${noChangeNeeded.name}.` : '';
        reminders.push({ kind: 'no_changes', text: CHANGES_REMINDER + otherwise });
      }
    }

    const schema = spec.output_schema;
    if (schema && (!dataOf(answer) || (await dataIssues(schema, dataOf(answer))).length > 0)) {
      const how = offered.includes(SUBMIT_RESULT) ? `Call ${SUBMIT_RESULT} with it now.` : howToSubmitAsText(schema);
      reminders.push({ kind: 'no_result', text: `The task is not done until you submit its result. ${how}` });
    }
    return reminders;
  },
});
