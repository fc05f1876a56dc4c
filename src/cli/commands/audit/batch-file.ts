import { existsSync } from 'node:fs';
import { isAbsolute } from 'node:path';
import { Document } from 'yaml';
import type { Audit } from '../../../audit/audit.ts';
import { findCheckoutRoot } from '../../../client/checkout.ts';
import { counted, oneLine } from '../../../client/format.ts';
import { CANARY_SIZE, type Step, step } from '../../../client/next-steps/steps.ts';
import { groupBy } from '../../../jobs/collections.ts';
import { writeOutput } from './write-output.ts';

/** Writes the unfinished tasks of the project that has the most, since a batch has one repository. */
export function writeBatchFile(path: string, { report, subagents }: Audit): { lines: string[]; next?: Step } {
  const undone = subagents.flatMap(({ isLeftUndone, transcript }) => (isLeftUndone ? transcript : []));
  const [[project, tasks] = ['', []]] = [...groupBy(undone, (task) => task.project)].sort(
    ([, a], [, b]) => b.length - a.length,
  );
  if (tasks.length === 0) return { lines: [`Every task finished, so ${path} was not written.`] };

  const file = new Document({
    name: 'unfinished-tasks',
    max_concurrent: report.advice.max_concurrent,
    ...(tasks.length > CANARY_SIZE && { canary: CANARY_SIZE }),
    jobs: tasks.map(({ prompt }, index) => ({ key: `task-${index + 1}`, prompt })),
  });
  file.commentBefore = [
    ` Tasks that Claude Code's subagents never finished in ${oneLine(project, 500)}.`,
    ' Read the prompts first: some may be done by now, or name absolute paths, which a job cannot change.',
    ' Add a `verify` command under `defaults`, and a `scope` to each job.',
  ].join('\n');
  writeOutput(path, file.toString(), 'wx');
  const others = undone.length - tasks.length;
  const lines = [
    `Wrote ${counted(tasks.length, 'task')} of ${oneLine(project, 500)} to ${path}.`,
    ...(others > 0 ? [`Other projects have ${others} more. Choose one with --project.`] : []),
  ];
  const repo = isAbsolute(project) && existsSync(project) ? findCheckoutRoot(project) : undefined;
  const label = repo ? 'Read it, and plan the batch' : 'Read it, and in that project plan the batch';
  return { lines, next: step.run(label, { files: [path], flags: { dry_run: true, repo: repo ?? '.' } }) };
}
