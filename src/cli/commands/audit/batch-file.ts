import { Document } from 'yaml';
import type { Audit } from '../../../audit/audit.ts';
import { counted, oneLine, shellQuote } from '../../../client/format.ts';
import { groupBy } from '../../../jobs/group-by.ts';
import { writeOutput } from './write-output.ts';

const CANARY = 3;

/** Writes the unfinished tasks of the project that has the most, since a batch has one repository. Returns what to do next. */
export function writeBatchFile(path: string, { report, subagents }: Audit): string[] {
  const undone = subagents.flatMap(({ isLeftUndone, transcript }) => (isLeftUndone ? transcript : []));
  const [[project, tasks] = ['', []]] = [...groupBy(undone, (task) => task.project)].sort(
    ([, a], [, b]) => b.length - a.length,
  );
  if (tasks.length === 0) return [`Every task finished, so ${path} was not written.`];

  const file = new Document({
    name: 'unfinished-tasks',
    max_concurrent: report.advice.max_concurrent,
    ...(tasks.length > CANARY && { canary: CANARY }),
    jobs: tasks.map(({ prompt }, index) => ({ key: `task-${index + 1}`, prompt })),
  });
  file.commentBefore = [
    ` Tasks that Claude Code's subagents never finished in ${oneLine(project, 500)}.`,
    ' Read the prompts first: some may be done by now, or name absolute paths, which a job cannot change.',
    ' Add a `verify` command under `defaults`, and a `scope` to each job.',
  ].join('\n');
  writeOutput(path, file.toString(), 'wx');
  const others = undone.length - tasks.length;
  return [
    `Wrote ${counted(tasks.length, 'task')} of ${oneLine(project, 500)} to ${path}. Read it, and then in that project run:`,
    `  sluice run ${shellQuote(path)} --dry-run`,
    ...(others > 0 ? [`Other projects have ${others} more. Choose one with --project.`] : []),
  ];
}
