import type { GitObjectStore } from '../git/object-store.ts';
import type { CommitInfo } from '../types.ts';

/** The commits in `base..tip`. */
export interface CommitRange {
  base: string;
  tip: string;
}

const REVERT_TRAILER = 'Sluice-Revert: ';
const REVERT_ENDING = new RegExp(`\n\n((?:This reverts commit \\w+\\.\n)+)\n${REVERT_TRAILER}.*$`);
/** A last paragraph that has only trailers. */
const TRAILER_BLOCK = /\n\n(?:[\w-]+: .*(?:\n|$))+$/;

const oneLine = (text: string) => text.replace(/[\s\p{Cc}]+/gu, ' ').trim();
const jobTrailer = ({ jobId }: CommitInfo) => `Sluice-Job: ${oneLine(jobId)}`;
const trailersOf = (info: CommitInfo) => jobTrailer(info) + (info.round ? `\nSluice-Round: ${info.round}` : '');

/** `base` may be missing: a machine may have fetched only the branch, which need not descend from it. */
export const rangeArgs = ({ base, tip }: CommitRange): string[] => ['--ignore-missing', tip, `^${base}`, '--'];

export function commitMessage(info: CommitInfo): string {
  const text = subjectAndBody(info);
  // Git reads trailers only in a message's last paragraph.
  const separator = info.isBodyTrusted && TRAILER_BLOCK.test(text) ? '\n' : '\n\n';
  return `${text}${separator}${trailersOf(info)}\n`;
}

export function revertMessage(info: CommitInfo, commits: string[]): string {
  const reverts = commits.map((commit) => `This reverts commit ${commit}.\n`).join('');
  return `${subjectAndBody(info)}\n\n${reverts}\n${REVERT_TRAILER}${oneLine(info.jobId)}\n`;
}

/** Finds the commit that landed this round of the job. */
export async function findLanding(
  objects: GitObjectStore,
  info: CommitInfo,
  range: CommitRange,
): Promise<string | undefined> {
  const commits = await search(objects, jobTrailer(info), range);
  return commits.find((commit) => commit.endsWith(`\n${trailersOf(info)}`))?.split('\n', 1)[0];
}

/** Returns the commits that Sluice has reverted. */
export async function findReverted(objects: GitObjectStore, range: CommitRange): Promise<Set<string>> {
  const reverts = await search(objects, REVERT_TRAILER, range);
  return new Set(reverts.flatMap((commit) => REVERT_ENDING.exec(commit)?.[1]?.match(/\w{40,}/g) ?? []));
}

/** Quotes lines that look like Sluice's trailers, so that they are not mistaken for real ones. */
function subjectAndBody({ jobId, subject, body }: CommitInfo): string {
  const paragraphs = [oneLine(subject) || `Job ${oneLine(jobId)}`, body.replaceAll('\0', '').trim()];
  const text = paragraphs.filter(Boolean).join('\n\n');
  return text.replace(/^(?=[ \t]*sluice-(job|round|revert)[ \t]*:)/gim, '> ');
}

/** Returns the commits whose message contains `text`. Each string is the id, a newline and the message. */
async function search(objects: GitObjectStore, text: string, range: CommitRange): Promise<string[]> {
  if (range.tip === range.base) return [];
  const log = await objects.git.text([
    'log',
    '-z',
    '--format=%H%n%B',
    '--fixed-strings',
    `--grep=${text}`,
    ...rangeArgs(range),
  ]);
  return log.split('\0').map((commit) => commit.trimEnd());
}
