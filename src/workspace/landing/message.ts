import type { GitObjectStore } from '../git/object-store.ts';
import type { CommitNote } from '../types.ts';

/** The commits that a branch has gained since it began at `base`. */
export interface Span {
  base: string;
  tip: string;
}

const REVERT_TRAILER = 'Sluice-Revert: ';
const REVERT_ENDING = new RegExp(`\n\n((?:This reverts commit \\w+\\.\n)+)\n${REVERT_TRAILER}.*$`);

const oneLine = (text: string) => text.replace(/[\s\p{Cc}]+/gu, ' ').trim();
const jobTrailer = ({ jobId }: CommitNote) => `Sluice-Job: ${oneLine(jobId)}`;
const trailersOf = (note: CommitNote) => jobTrailer(note) + (note.round ? `\nSluice-Round: ${note.round}` : '');

/** A machine that joined late has fetched only the branch, which need not descend from the base. */
export const within = ({ base, tip }: Span): string[] => ['--ignore-missing', tip, `^${base}`, '--'];

export function commitMessage(note: CommitNote): string {
  return `${proseOf(note)}\n\n${trailersOf(note)}\n`;
}

export function revertMessage(note: CommitNote, commits: string[]): string {
  const reverts = commits.map((commit) => `This reverts commit ${commit}.\n`).join('');
  return `${proseOf(note)}\n\n${reverts}\n${REVERT_TRAILER}${oneLine(note.jobId)}\n`;
}

/** The commit of this job's round. */
export async function findLanding(store: GitObjectStore, note: CommitNote, span: Span): Promise<string | undefined> {
  const commits = await search(store, jobTrailer(note), span);
  return commits.find((commit) => commit.endsWith(`\n${trailersOf(note)}`))?.split('\n', 1)[0];
}

/** The commits that Sluice has taken off again. */
export async function findReverted(store: GitObjectStore, span: Span): Promise<Set<string>> {
  const reverts = await search(store, REVERT_TRAILER, span);
  return new Set(reverts.flatMap((commit) => REVERT_ENDING.exec(commit)?.[1]?.match(/\w{40,}/g) ?? []));
}

/** Lines that look like a trailer are quoted, so that no reader is misled. */
function proseOf({ jobId, subject, body }: CommitNote): string {
  const paragraphs = [oneLine(subject) || `Job ${oneLine(jobId)}`, body.replaceAll('\0', '').trim()];
  const text = paragraphs.filter(Boolean).join('\n\n');
  return text.replace(/^(?=[ \t]*sluice-(job|round|revert)[ \t]*:)/gim, '> ');
}

/** The commits whose message holds `text`, each as a line with its id and then that message. */
async function search(store: GitObjectStore, text: string, span: Span): Promise<string[]> {
  if (span.tip === span.base) return [];
  const log = await store.git.text([
    'log',
    '-z',
    '--format=%H%n%B',
    '--fixed-strings',
    `--grep=${text}`,
    ...within(span),
  ]);
  return log.split('\0').map((commit) => commit.trimEnd());
}
