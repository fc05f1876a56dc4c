// A pull request's description. Every text that is not Sluice's own goes through inert-text.ts.

import { sumBy } from '../jobs/collections.ts';
import { codeBlock, codeSpan } from '../jobs/inert-text.ts';
import type { Batch } from '../jobs/job.ts';
import { truncate } from '../jobs/text.ts';
import { type Cost, knownUsd } from '../jobs/usage.ts';
import type { StoredPart } from '../store/publication-records.ts';
import type { JobSummary } from './jobs.ts';

/** The most characters of each list. With the rest, they stay below GitHub's 65,536, which is the lowest limit. */
const ROOM = { flags: 12_000, checks: 4000, undone: 6000, jobs: 24_000 };
const MIN_ANSWER_LENGTH = 200;

export function describePart(batch: Batch, part: StoredPart, allJobs: Map<string, JobSummary>): string {
  const jobs = part.members.flatMap((id) => allJobs.get(id) ?? []);
  const others = part.members.length - jobs.length;
  return [
    `Sluice made this from the branch ${codeSpan(batch.branch ?? '')} of \`${batch.id}\`. ` +
      `Jobs: ${jobs.length}. Files: ${part.files}.` +
      (others > 0 ? ' It also has changes that none of the batch’s jobs made.' : ''),
    ...section('Flags', flagsOf(jobs)),
    ...section('Task', taskOf(jobs)),
    ...section('What was checked', checksOf(batch, part, jobs)),
    ...section('Left undone', undoneOf([...allJobs.values()])),
    ...section(
      'Cost',
      `This part: ${totalOf(jobs.map(({ cost }) => cost))}. The whole batch: ${totalOf([batch.usage])}.`,
    ),
    ...section('What the agents say', answersOf(jobs)),
  ].join('\n\n');
}

const section = (heading: string, text: string): string[] => (text ? [`## ${heading}`, text] : []);
const nameOf = ({ id, key }: JobSummary): string => codeSpan(key ?? id);

function totalOf(costs: Cost[]): string {
  const usd = sumBy(costs, knownUsd);
  const amount = `${usd.toFixed(usd < 0.1 ? 4 : 2)} USD`;
  if (costs.every(({ cost_usd }) => cost_usd !== null)) return amount;
  return usd > 0 ? `at least ${amount}` : 'unknown';
}

/** Formats as many of `items` as fit in `room` characters, and counts the rest. */
function listWithin<Item>(items: Item[], room: number, format: (item: Item) => string): string {
  const lines: string[] = [];
  let length = 0;
  for (const item of items) {
    const line = format(item);
    if ((length += line.length + 1) > room) break;
    lines.push(line);
  }
  return [...lines, ...(items.length > lines.length ? [`- and ${items.length - lines.length} more`] : [])].join('\n');
}

function flagsOf(jobs: JobSummary[]): string {
  const flags = jobs.flatMap((job) => job.flags.map((flag) => ({ job, ...flag })));
  const format = ({ job, kind, path, detail }: (typeof flags)[number]) =>
    `- **${kind}**${path ? ` in ${codeSpan(path)}` : ''}, by ${nameOf(job)}: ${codeSpan(detail, 500)}`;
  return listWithin(flags, ROOM.flags, format) || 'None.';
}

function taskOf(jobs: JobSummary[]): string {
  const [first] = jobs;
  if (!first) return '';
  const prompt = codeBlock([first.instructions, first.prompt].filter(Boolean).join('\n\n'));
  const isShared = jobs.every((job) => job.prompt === first.prompt);
  return isShared ? prompt : `The first job, ${nameOf(first)}, had this prompt. The others’ differ.\n\n${prompt}`;
}

function checksOf({ final_verify, final_verify_passed }: Batch, { verified }: StoredPart, jobs: JobSummary[]): string {
  const share = (count: number) => `${count} of ${jobs.length} jobs`;
  const counts = new Map<string, number>();
  for (const { verify } of jobs) if (verify) counts.set(verify, (counts.get(verify) ?? 0) + 1);
  const unverified = jobs.filter(({ verify }) => !verify).length;
  const reviewed = jobs.filter(({ isReviewed }) => isReviewed).length;
  const outcome = final_verify_passed === null ? 'has not run' : final_verify_passed ? 'passed' : '**failed**';
  return [
    verified
      ? '- This part is the whole result branch, so it was verified.'
      : '- This part was not verified on its own.',
    final_verify
      ? `- On the whole result branch, ${codeSpan(final_verify)} ${outcome}.`
      : '- The batch has no `final_verify`.',
    unverified > 0 && `- ${share(unverified)} had no \`verify\`.`,
    reviewed > 0 && `- A second model conversation approved ${share(reviewed)}.`,
    listWithin([...counts], ROOM.checks, ([command, count]) => `- ${codeSpan(command)} passed for ${share(count)}.`),
  ]
    .filter(Boolean)
    .join('\n');
}

function undoneOf(allJobs: JobSummary[]): string {
  const undone = allJobs.filter(({ state }) => state !== 'succeeded');
  const format = (job: JobSummary) => `- ${nameOf(job)} is ${job.state}${job.failure ? ` (${job.failure})` : ''}.`;
  return listWithin(undone, ROOM.undone, format) || 'Nothing: every job of the batch has succeeded.';
}

function answersOf(jobs: JobSummary[]): string {
  const answered = jobs.filter(({ answer }) => answer.trim());
  const length = Math.max(MIN_ANSWER_LENGTH, Math.floor(ROOM.jobs / 2 / answered.length));
  return listWithin(answered, ROOM.jobs, (job) => `${nameOf(job)}\n${codeBlock(truncate(job.answer, length))}\n`);
}
